# Times the work() that peer.R defines, by the same rule as harness.py.
Sys.setenv(LANGUAGE = "en")
source("peer.R")
local({
  limits <- as.numeric(commandArgs(trailingOnly = TRUE))
  is_linux <- file.exists("/proc/self/clear_refs")
  read_peak <- function() {
    if (!is_linux) return(0)
    as.numeric(gsub("\\D", "", grep("VmHWM", readLines("/proc/self/status"), value = TRUE))) / 1024
  }
  measure_runs <- function(max_repeats) {
    invisible(gc())
    if (is_linux) cat("5", file = "/proc/self/clear_refs")
    before <- read_peak()
    times <- numeric()
    while (length(times) < max_repeats && sum(times) < limits[1] * (if (length(times) < 3) 5 else 1)) {
      start <- Sys.time()
      answer <- work()
      times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
    }
    list(answer = answer, seconds = min(times), megabytes = read_peak() - before)
  }
  result <- measure_runs(1)
  if (result$seconds <= 10 * limits[1]) result <- measure_runs(limits[2])
  jsonlite::write_json(result, "measure.json", auto_unbox = TRUE, digits = NA)
})
