# Rscript modifiers.R OUTCOME METHOD FILE...
# Each file has y, exposed and the candidates. For each, print the p of "the effect varies", the column that comes
# first, and the seconds of CPU.
arguments <- commandArgs(trailingOnly = TRUE)
family <- if (arguments[1] == "binary") binomial() else gaussian()
for (name in c("partykit", "grf", "coin")) suppressMessages(loadNamespace(name))

# The instability tests at the root of the tree, on the exposure's coefficient, with Bonferroni's correction.
# The exposure is centred, or the tests would answer to main effects too.
glmtree <- function(table, x, alpha = 0) {
  table$exposed <- table$exposed - mean(table$exposed)
  formula <- as.formula(paste("y ~ exposed |", paste(names(x), collapse = " + ")))
  tree <- partykit::glmtree(formula, data = table, family = family, parm = 2, alpha = alpha)
  p <- partykit::nodeapply(tree, 1, partykit::info_node)[[1]]$test["p.value", ]
  list(min(p, na.rm = TRUE), names(which.min(p)))
}

whole_glmtree <- function(table, x) glmtree(table, x, 0.05)

# A causal forest: the calibration test, and the importance of the columns.
grf <- function(table, x, trees = 500) {
  forest <- grf::causal_forest(data.matrix(x), table$y, table$exposed, num.trees = trees, num.threads = 1, seed = 1)
  list(grf::test_calibration(forest)[2, 4], names(x)[which.max(grf::variable_importance(forest))])
}

whole_grf <- function(table, x) grf(table, x, 2000)

# The score residuals of the centred exposure, from a model with every main effect, against all columns at once.
coin <- function(table, x) {
  residual <- residuals(glm(y ~ ., family, table), "response") * (table$exposed - mean(table$exposed))
  test <- coin::independence_test(residual ~ ., cbind(residual, x), teststat = "maximum")
  z <- abs(coin::statistic(test, "standardized"))
  blocks <- sapply(x, function(column) if (nlevels(column) <= 2) 1 else nlevels(column))
  list(as.numeric(coin::pvalue(test)), rep(names(x), blocks)[which.max(z)])
}

set.seed(1)
for (file in arguments[-(1:2)]) {
  table <- read.csv(file, stringsAsFactors = TRUE)
  seconds <- system.time(found <- suppressWarnings(get(arguments[2])(table, table[-(1:2)])))
  cat(found[[1]], found[[2]], seconds[["user.self"]] + seconds[["sys.self"]], "\n")
}
