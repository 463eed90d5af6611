# Each line of input is a number of repeats, then the treated counts, control counts and arm sizes.
# Each line of output is the CPU milliseconds of one REML fit, and its estimate.
suppressMessages(library(metafor))
input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  numbers <- scan(text = line, quiet = TRUE)
  repeats <- numbers[1]
  x <- matrix(numbers[-1], ncol = 3)
  data <- escalc("RD", ai = x[, 1], ci = x[, 2], n1i = x[, 3], n2i = x[, 3])
  cpu <- system.time(for (i in 1:repeats) fit <- rma(yi, vi, data = data, test = "adhoc"))
  cat(1000 * sum(cpu[1:2]) / repeats, format(fit$beta[1], digits = 12), "\n")
  flush(stdout())
}
