# Make nhanes.csv from the extract in R's survey package: Rscript data/make_nhanes.R
data(nhanes, package = "survey")
rows <- with(nhanes, data.frame(
  Sex = c("male", "female")[RIAGENDR],
  Age = c("0-19", "20-39", "40-59", "60+")[as.integer(agecat)],
  Race = c("Hispanic", "white", "black", "other")[race],
  HighCholesterol = c("no", "yes")[HI_CHOL + 1],
  WTMEC2YR = round(WTMEC2YR, 2), SDMVSTRA, SDMVPSU
))
write.csv(rows, "data/nhanes.csv", row.names = FALSE, na = "", quote = FALSE)
