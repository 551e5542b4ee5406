# Writes paths.json. From the project's root: Rscript tests/reference/paths.R
library(glmnet)
ozone <- read.csv("data/la_ozone.csv")
x <- as.matrix(ozone[names(ozone) != "O3"])
y <- ozone$O3
n <- length(y)
lambdas <- c(3000, 300, 30, 3)

paths <- lapply(c(0, 0.3, 1), function(share) {
  # glmnet divides RSS by 2n, and its squared penalty by twice the standard deviation of y.
  l1 <- lambdas * share / (2 * n)
  l2 <- lambdas * (1 - share) * sqrt(mean((y - mean(y))^2)) / n
  rows <- lapply(l1 + l2, function(lambda) {
    as.numeric(coef(glmnet(x, y, alpha = l1[1] / (l1[1] + l2[1]), lambda = lambda, thresh = 1e-20)))
  })
  list(l1_ratio = share, lambdas = lambdas, intercept_and_coefficients = rows)
})
jsonlite::write_json(paths, "tests/reference/paths.json", auto_unbox = TRUE, digits = 12)
