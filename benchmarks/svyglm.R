# Rscript svyglm.R TABLE SETS: seconds for each set of three attributes, tested under the design in columns w, s and c.
# The third attribute's first value is the response. That is one of the splits that stulong tests, so R does less.
suppressPackageStartupMessages(library(survey))
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[1])
sets <- as.matrix(read.csv(arguments[2]))
design <- svydesign(ids = ~c, strata = ~s, weights = ~w, data = table[c("w", "s", "c")], nest = TRUE)

test <- function(set) {
  own <- update(design, a = factor(table[[set[1]]]), b = factor(table[[set[2]]]), y = table[[set[3]]] == 0)
  fit <- svyglm(y ~ a * b, own, family = quasibinomial())
  regTermTest(fit, ~ a:b)$p
}

invisible(test(sets[1, ]))
seconds <- system.time(p <- apply(sets, 1, test))[["elapsed"]]
stopifnot(all(is.finite(p)))
cat(seconds / nrow(sets))
