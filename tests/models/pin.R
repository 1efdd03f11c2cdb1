# Writes sample.csv, and in pinned.csv what R's models say of it: Rscript tests/models/pin.R
suppressMessages({library(survey); library(survival); library(sandwich); library(splines)})
setwd(dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))))

set.seed(2004)
n <- 900
unit <- sample(24, n, replace = TRUE)
luck <- rnorm(24, sd = 0.4)[unit]
dose <- round(rlnorm(n), 2)
sex <- sample(c("f", "m"), n, replace = TRUE)
site <- sample(c("east", "north", "west"), n, replace = TRUE)
arm <- ifelse(runif(n) < 0.25, "Low", ifelse(runif(n) < plogis(log(dose) / 2 + luck), "Drug", "Placebo"))
eta <- log(dose) / 2 + 0.3 * (sex == "m") - (arm == "Drug") * (0.3 + 0.5 * (site == "west")) + luck
ends <- cbind(runif(n, 6, 30), rexp(n, exp(eta) / 20), rexp(n, 1 / 60))
rows <- data.frame(
  arm, sex, site, dose, ill = rbinom(n, 1, plogis(eta - 0.5)), score = round(50 + 4 * eta + rnorm(n) * (3 + dose), 1),
  months = ceiling(apply(ends, 1, min)), status = apply(ends, 1, which.min) - 1,
  w = round(runif(n, 1, 3) * (1 + (sex == "m")), 2), stratum = (unit - 1) %/% 3, psu = unit,
  adult = ifelse(runif(n) < 0.8 & unit != 5, "yes", "no")
)
rows$died <- as.integer(rows$status == 1)
rows$sex[runif(n) < 0.04] <- NA
rows$ill[runif(n) < 0.03] <- NA
write.csv(rows, "sample.csv", row.names = FALSE, na = "", quote = FALSE)
rows$arm <- factor(rows$arm, c("Placebo", "Drug", "Low"))

# A measurement's curve: its raw value, and a natural spline in its normal scores with four knots.
curve <- function(x, w) {
  scores <- qnorm(sapply(x, function(each) sum(w[x < each]) + sum(w[x == each]) / 2) / sum(w))
  knots <- qnorm(seq(0.05, 0.95, length.out = 4))
  cbind(x, ns(scores, knots = knots[2:3], Boundary.knots = knots[c(1, 4)]))
}

designs <- list(
  plain = NULL,
  weights = function(d) svydesign(~1, weights = ~w, data = d),
  clusters = function(d) svydesign(~psu, weights = rep(1, n), data = d),
  full = function(d) svydesign(~psu, strata = ~stratum, weights = ~w, data = d),
  subpopulation = function(d) svydesign(~psu, strata = ~stratum, weights = ~w, data = d)
)

# The named coefficients of one model, and for a logistic one the standardised risks, each with its covariance.
estimates <- function(kind, right, d, used, design, terms, groups) {
  left <- c(binary = "ill", numeric = "score", survival = "Surv(months, died)")[kind]
  formula <- as.formula(paste(left, "~", right))
  sampled <- if (!is.null(design)) design(d)[used, ]
  fitted <- switch(paste(kind, is.null(design)),
    "binary TRUE" = glm(formula, binomial, d[used, ], control = glm.control(1e-13, 100)),
    "numeric TRUE" = lm(formula, d[used, ]),
    "survival TRUE" = coxph(formula, d[used, ], eps = 1e-11),
    "binary FALSE" = svyglm(formula, sampled, family = quasibinomial, control = glm.control(1e-13, 100)),
    "numeric FALSE" = svyglm(formula, sampled),
    "survival FALSE" = svycoxph(formula, sampled)
  )
  covariance <- if (kind == "numeric" && is.null(design)) vcovHC(fitted, "HC2") else vcov(fitted)
  own <- c(binary = "odds ratio", numeric = "mean difference", survival = "hazard ratio")[kind]
  found <- setNames(list(list(coef(fitted)[terms], covariance[terms, terms, drop = FALSE])), own)
  if (kind != "binary") return(found)

  x <- model.matrix(fitted)
  w <- if (is.null(design)) rep(1, sum(used)) else weights(sampled)
  p <- fitted(fitted)
  of_rows <- (x * (fitted$y - p)) %*% solve(crossprod(x * sqrt(w * p * (1 - p))))
  scales <- list("risk ratio" = log, "risk difference" = identity)
  for (measure in names(scales)) {
    parts <- lapply(seq_along(terms), function(k) {
      inside <- groups[used, k] / sum(w * groups[used, k])
      risks <- function(b, level) {
        x[, terms] <- 0
        x[, terms[k]] <- level
        plogis(drop(x %*% b))
      }
      mean_of <- function(b, level) sum(w * inside * risks(b, level))
      gap <- function(b) scales[[measure]](mean_of(b, 1)) - scales[[measure]](mean_of(b, 0))
      b <- coef(fitted)
      slope <- sapply(seq_along(b), function(j) (gap(replace(b, j, b[j] + 1e-6)) - gap(replace(b, j, b[j] - 1e-6))) / 2e-6)
      moved <- function(level) (risks(b, level) - mean_of(b, level)) / if (measure == "risk ratio") mean_of(b, level) else 1
      list(gap(b), slope, inside * (moved(1) - moved(0)))
    })
    slopes <- sapply(parts, `[[`, 2)
    by_row <- sapply(parts, `[[`, 3)
    found[[measure]] <- list(sapply(parts, `[[`, 1), if (is.null(design)) {
      t(slopes) %*% covariance %*% slopes + crossprod(by_row)
    } else {
      vcov(svytotal(of_rows %*% slopes + by_row, sampled))
    })
  }
  found
}

pinned <- NULL
for (name in names(designs)) for (kind in c("binary", "numeric", "survival")) for (adjusted in c(FALSE, TRUE)) {
  d <- rows
  chosen <- name != "subpopulation" | d$adult == "yes"
  d$curve <- matrix(0, n, 4)
  d$curve[chosen, ] <- curve(d$dose[chosen], if (name %in% c("plain", "clusters")) rep(1, n) else d$w[chosen])
  known <- chosen & (kind != "binary" | !is.na(d$ill)) & (!adjusted | !is.na(d$sex))
  fixed <- if (adjusted) "sex + curve +" else ""
  sites <- c("east", "north", "west")
  for (each in sites) d[[paste0("in_", each)]] <- (d$site == each) * (d$arm == "Drug")
  keep <- function(found, level, subgroup) for (measure in names(found)) {
    values <- found[[measure]][[1]]
    covariance <- found[[measure]][[2]]
    between <- cbind(-1, diag(length(values) - 1))
    wald <- drop(t(between %*% values) %*% solve(between %*% covariance %*% t(between), between %*% values))
    pinned <<- rbind(pinned, data.frame(
      design = name, adjusted, measure, level, subgroup, value = values, error = sqrt(diag(covariance)), wald
    ))
  }
  keep(estimates(kind, paste(fixed, "arm"), d, known, designs[[name]], c("armDrug", "armLow"), matrix(1, n, 2)),
       c("Drug", "Low"), "")
  found <- estimates(kind, paste(fixed, "site + in_east + in_north + in_west"), d, known & d$arm != "Low",
                     designs[[name]], paste0("in_", sites), outer(d$site, sites, "=="))
  keep(found, "Drug", sites)
  if (kind == "survival" && !adjusted) for (each in sites) {  # a crude subgroup has its own rows' hazard ratio
    alone <- estimates(kind, "arm2", transform(d, arm2 = as.integer(arm == "Drug")),
                       known & d$arm != "Low" & d$site == each, designs[[name]], "arm2", NULL)[[1]]
    pinned[nrow(pinned) - 3 + match(each, sites), c("value", "error")] <- c(alone[[1]], sqrt(alone[[2]]))
  }
}
write.csv(format(pinned, digits = 9, trim = TRUE), "pinned.csv", row.names = FALSE, quote = FALSE)

# The risk by 12 months in each arm: Kaplan and Meier's, Aalen and Johansen's, and both with weights.
risks <- NULL
for (weighted in c(FALSE, TRUE)) for (level in levels(rows$arm)) {
  d <- transform(rows[rows$arm == level, ], w = if (weighted) w else 1)
  alone <- summary(survfit(Surv(months, died) ~ 1, d, weights = w, robust = weighted), 12)
  beside <- summary(survfit(Surv(months, factor(status)) ~ 1, d, weights = w), 12)
  risks <- rbind(risks, data.frame(
    weighted, level, outcome = c("died", "status"), at_risk = sum(d$months >= 12),
    risk = c(1 - alone$surv, beside$pstate[2]), error = c(alone$std.err, beside$std.err[2])
  ))
}
write.csv(format(risks, digits = 9, trim = TRUE), "risks.csv", row.names = FALSE, quote = FALSE)
