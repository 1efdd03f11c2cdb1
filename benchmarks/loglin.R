# Rscript loglin.R TABLE SETS: seconds for each set of three attributes, counted and fitted without a three-way term.
arguments <- commandArgs(trailingOnly = TRUE)
codes <- as.list(read.csv(arguments[1], colClasses = "integer"))
sets <- as.matrix(read.csv(arguments[2]))
sizes <- sapply(codes, max) + 1L

test <- function(set) {
  size <- sizes[set]
  cell <- 1L + codes[[set[1]]] + size[[1]] * (codes[[set[2]]] + size[[2]] * codes[[set[3]]])
  counts <- array(tabulate(cell, prod(size)), size)
  fit <- loglin(counts, list(c(1, 2), c(1, 3), c(2, 3)), print = FALSE)
  pchisq(fit$lrt, fit$df, lower.tail = FALSE)
}

invisible(test(sets[1, ]))
seconds <- system.time(p <- apply(sets, 1, test))[["elapsed"]]
stopifnot(all(is.finite(p)))
cat(seconds / nrow(sets))
