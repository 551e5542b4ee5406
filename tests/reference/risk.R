# Writes risk.json. From the project's root: Rscript tests/reference/risk.R
library(ipred)
ozone <- read.csv("data/la_ozone.csv")
n <- nrow(ozone)

polynomials <- lapply(1:10, function(degree) {
  fit <- lm(O3 ~ poly(temp, degree), ozone)
  list(mse = mean(resid(fit)^2), r2 = summary(fit)$r.squared, aic = AIC(fit), bic = BIC(fit))
})

seasons <- ozone
seasons$doy <- factor(ozone$doy %/% 60)
# Products are plain columns, so that step() does not tie them to their main effects.
quadratic <- ozone
for (i in 2:10) for (j in i:10) {
  quadratic[[paste(names(ozone)[c(i, j)], collapse = "_")]] <- as.numeric(ozone[[i]]) * ozone[[j]]
}
tables <- list(plain = ozone, seasons = seasons, quadratic = quadratic)
searches <- list()
for (table in names(tables)) for (criterion in c("aic", "bic")) {
  data <- tables[[table]]
  full <- lm(O3 ~ ., data)
  for (direction in c("forward", "both", "backward")) {
    fit <- step(if (direction == "backward") full else lm(O3 ~ 1, data), scope = list(lower = ~1, upper = formula(full)),
                direction = direction, k = if (criterion == "aic") 2 else log(n), trace = 0)
    searches[[length(searches) + 1]] <- list(
      table = table, criterion = criterion, direction = direction,
      moves = paste(fit$anova$Step[-1], collapse = " "),
      value = if (criterion == "aic") AIC(fit) else BIC(fit))
  }
}

# The resamples that bootstrap_risk draws with random_state=0, as NumPy gives them.
python_code <- sprintf("import numpy as np; r = np.random.default_rng(0); [print(*r.integers(%d, size=%d) + 1) for _ in range(25)]", n, n)
rows <- lapply(strsplit(system2("python", c("-c", shQuote(python_code)), stdout = TRUE), " "), as.integer)
control <- control.errorest(list.tindx = rows, nboot = 25)
peaks <- transform(ozone, O3 = factor(O3 > 20))
fit_nearest_neighbor <- function(formula, data) function(newdata) class::knn1(data[-1], newdata[-1], data$O3)
estimate_error <- function(estimator) errorest(O3 ~ ., peaks, model = fit_nearest_neighbor, estimator = estimator, est.para = control)$error
bootstrap <- list(
  linear_oob = errorest(O3 ~ ., ozone, model = lm, estimator = "boot", est.para = control)$error^2,
  nearest_oob = estimate_error("boot"), nearest_632plus = estimate_error("632plus"))

jsonlite::write_json(list(polynomials = polynomials, searches = searches, bootstrap = bootstrap),
                     "tests/reference/risk.json", auto_unbox = TRUE, digits = NA, pretty = TRUE)
