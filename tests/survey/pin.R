# Writes sample.csv, and in pinned.csv what R's survey package says of it: Rscript tests/survey/pin.R
suppressMessages(library(survey))
options(survey.lonely.psu = "adjust")
setwd(dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))))

set.seed(2004)
n <- 2400
unit <- rep(1:24, each = n / 24)
shift <- matrix(rnorm(24 * 5, sd = 0.7), 24)[unit, ]  # they vary by cluster, so our floor under a variance does not bind
z <- rbinom(n, 1, plogis(-0.3 + shift[, 1] / 2))
a <- rbinom(n, 1, plogis(0.3 * z + shift[, 2]))
b <- rbinom(n, 1, plogis(-0.7 + shift[, 3] + (1.6 + shift[, 4]) * a - (1.1 + 2.5 * shift[, 5]) * a * z))
rows <- data.frame(
  A = a, B = b, Z = z, Y = round(50 + 3 * a + 4 * shift[, 1] + rnorm(n, sd = 6), 1),
  w = round(runif(n, 1, 3) * (1 + a * b / 2), 2), stratum = (unit - 1) %/% 3, psu = unit %% 3,
  lonely = ifelse(unit == 24, 8, (unit - 1) %/% 3), adult = runif(n) < 0.8 & unit != 5
)
rows$Z[runif(n) < 0.05] <- NA
rows$Z[rows$stratum >= 6 | (rows$stratum == 5 & rows$Z == 1)] <- NA  # not asked everywhere, nor true wherever it was
write.csv(rows, "sample.csv", row.names = FALSE, na = "", quote = FALSE)

full <- svydesign(~psu, strata = ~stratum, weights = ~w, data = rows, nest = TRUE)
designs <- list(
  weights = svydesign(~1, weights = ~w, data = rows),
  full = full,
  lonely = svydesign(~psu, strata = ~lonely, weights = ~w, data = rows, nest = TRUE),
  subpopulation = subset(full, adult)
)
pinned <- NULL
for (name in names(designs)) {
  design <- designs[[name]]
  add <- function(what, estimate, error, rows = design) {  # the degrees of freedom are those of the rows used
    p <- 2 * pt(-abs(estimate / error), degf(rows))
    pinned <<- rbind(pinned, data.frame(design = name, what, estimate, error, df = degf(rows), p, row.names = NULL))
  }
  model <- function(what, formula, term, family, rows = design) {
    fit <- svyglm(formula, rows, family = family, control = list(epsilon = 1e-14))
    add(what, coef(fit)[[term]], SE(fit)[[term]], rows)
  }
  known <- subset(design, !is.na(Z))
  inside <- subset(design, Z == 1)
  model("rule", B ~ A, "A", quasibinomial())
  model("change", B ~ A * Z, "A:Z", quasibinomial(), known)
  model("gap among A", B ~ Z, "Z", quasibinomial(), subset(known, A == 1))
  model("gap among B", A ~ Z, "Z", quasibinomial(), subset(known, B == 1))
  model("odds_ratio", B ~ A, "A", quasibinomial(), inside)
  model("risk_ratio", B ~ A, "A", quasipoisson(), inside)
  model("risk_difference", B ~ A, "A", gaussian(), inside)
  model("mean", Y ~ A, "A", gaussian())
  model("rule in a part", B ~ Z, "Z", quasibinomial(), known)
  share <- svymean(~B, subset(design, A == 1))
  add("confidence", coef(share)[[1]], SE(share)[[1]])
  lift <- svycontrast(svymean(~ A + B + AB, update(design, AB = A * B)), quote(log(AB / A / B)))
  add("lift", coef(lift)[[1]], SE(lift)[[1]])
}
write.csv(pinned, "pinned.csv", row.names = FALSE, quote = FALSE)
