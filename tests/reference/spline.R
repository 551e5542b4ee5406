# Writes spline.json. Run from the project's root: Rscript tests/reference/spline.R
set.seed(1)
ozone <- read.csv("data/la_ozone.csv")
simulate_target <- function(x) round(sin(8 * rank(x) / length(x)) + rnorm(length(x), sd = 0.4), 2)
make_case <- function(x, dfs, y = simulate_target(x)) {
  outside <- range(x) + c(-0.02, 0.02) * diff(range(x))
  at <- c(outside, quantile(x, seq(0, 1, length.out = 30), names = FALSE))
  fits <- lapply(dfs, function(df) {
    control <- list(tol = 1e-8, low = -1.5, high = 2)
    fit <- smooth.spline(x, y, df = df, all.knots = TRUE, control.spar = control)
    # R rescales x to [0, 1].
    list(df = df, reached = fit$df, lambda = fit$lambda * diff(range(x))^3,
         predicted = signif(predict(fit, at)$y, 7))
  })
  list(x = x, y = y, at = at, fits = fits)
}
pairs <- round(runif(40), 3)
cases <- list(
  ozone = make_case(ozone$temp, c(2.5, 4, 10, 25, 60), ozone$O3),
  unsorted = make_case(round(runif(50, 0, 100), 2), c(3, 6, 23, 45)),
  tied = make_case(sample(15, 100, replace = TRUE), c(3, 8, 14)),
  nearly_equal = make_case(c(pairs, pairs + 1e-11), c(3, 8, 30)),
  clustered = make_case(round(rnorm(120, c(0, 5, 6), 0.1), 3), c(4, 10, 30)),
  skewed = make_case(round(rlnorm(200), 2), c(4, 10, 40)),
  offset = make_case(1.7e9 + sample(1000, 80), c(3, 8, 30)),
  n500 = make_case(sample(2000, 500), c(5, 20, 100, 400)),
  n3000 = make_case(sample(6000, 3000), c(10, 20, 60, 300, 2000))
)
jsonlite::write_json(cases, "tests/reference/spline.json", auto_unbox = TRUE, digits = NA)
