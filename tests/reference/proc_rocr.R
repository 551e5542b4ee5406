# Writes proc_rocr.json. Run from this directory: Rscript proc_rocr.R
suppressMessages({
  library(pROC)
  library(ROCR)
})
set.seed(1)

make_case <- function(n_rows, share, digits) {
  y <- rbinom(n_rows, 1, share)
  a <- round(rnorm(n_rows) + 1.2 * y, digits)
  b <- round(0.6 * a + rnorm(n_rows), digits)
  make_roc <- function(score) roc(y, score, levels = 0:1, direction = "<")
  test <- roc.test(make_roc(a), make_roc(b), method = "delong", paired = TRUE)
  ranked <- prediction(a, y)
  # ROCR's first cutoff is Inf, where no row is selected.
  get_measure <- function(name, ...) performance(ranked, name, ...)@y.values[[1]][-1]
  hull <- performance(ranked, "rch")
  envelope <- performance(ranked, "ecost")
  list(
    y = y, a = a, b = b,
    proc = list(
      auc = as.numeric(auc(make_roc(a))),
      variance = var(make_roc(a)),
      delong_90 = ci.auc(make_roc(a), conf.level = 0.9)[c(1, 3)],
      bootstrap = ci.auc(make_roc(a), method = "bootstrap", boot.n = 10000)[c(1, 3)],
      z = unname(test$statistic), p_value = test$p.value, difference = as.numeric(test$conf.int)
    ),
    rocr = list(
      threshold = ranked@cutoffs[[1]][-1],
      fpr = get_measure("fpr"), tpr = get_measure("tpr"), precision = get_measure("prec"),
      share = get_measure("rpp"), lift = get_measure("lift"), f2 = get_measure("f", alpha = 0.2),
      cost = get_measure("cost", cost.fp = 1, cost.fn = 4),
      hull = list(fpr = hull@x.values[[1]], tpr = hull@y.values[[1]]),
      cost_curve = list(x = envelope@x.values[[1]], y = envelope@y.values[[1]])
    )
  )
}

jsonlite::write_json(
  list(
    versions = list(pROC = format(packageVersion("pROC")), ROCR = format(packageVersion("ROCR"))),
    untied = make_case(80, 0.5, 6), tied = make_case(150, 0.25, 1), coarse = make_case(400, 0.4, 0)
  ),
  "proc_rocr.json",
  auto_unbox = TRUE, digits = NA
)
