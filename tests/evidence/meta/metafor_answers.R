# Reads sets of trials as JSON on standard input, and prints what metafor makes of each.
suppressMessages({ library(metafor); library(jsonlite) })

effects <- function(set) {
  cells <- set$columns
  switch(set$kind,
    counts = escalc("RD", ai = cells[1, ], n1i = cells[2, ], ci = cells[3, ], n2i = cells[4, ]),
    means = escalc("MD", m1i = cells[1, ], sd1i = cells[2, ], n1i = cells[3, ],
                   m2i = cells[4, ], sd2i = cells[5, ], n2i = cells[6, ]),
    paired = escalc("MPRD", bi = cells[1, ], ci = cells[2, ], ai = cells[3, ], di = cells[4, ]))
}

interval <- function(fit) list(estimate = fit$beta[1], se = fit$se, low = fit$ci.lb, high = fit$ci.ub)

# Fisher scoring finds the nearest peak, so start it in several places and keep the highest.
highest_peak <- function(data) {
  fits <- lapply(c(0, median(data$vi), 2 * var(data$yi)), function(start) {
    control <- list(tau2.init = start, threshold = 1e-10 * min(data$vi), maxiter = 2000, stepadj = 0.5)
    try(rma(yi, vi, data = data, test = "adhoc", control = control), silent = TRUE)
  })
  fits <- Filter(function(fit) !inherits(fit, "try-error"), fits)
  if (length(fits)) fits[[which.max(sapply(fits, logLik))]]
}

answer <- function(set) {
  data <- effects(set)
  result <- list(common_effect = interval(rma(yi, vi, data = data, method = "EE")))
  if (nrow(data) > 1 && !is.null(fit <- highest_peak(data))) {
    new <- predict(fit)
    result$random_effects <- c(interval(fit), tau2 = fit$tau2, i2 = fit$I2 / 100, q = fit$QE,
                               prediction_low = new$pi.lb, prediction_high = new$pi.ub)
  }
  if (set$kind == "counts") {
    cells <- set$columns
    mh <- function(measure) rma.mh(ai = cells[1, ], n1i = cells[2, ], ci = cells[3, ],
      n2i = cells[4, ], measure = measure, drop00 = FALSE, correct = FALSE)
    result$mantel_haenszel <- interval(mh("RD"))
    result$cmh_p <- tryCatch(mh("OR")$MHp, error = function(e) NA)
  }
  result
}

sets <- fromJSON(readLines(file("stdin"), warn = FALSE), simplifyDataFrame = FALSE)
sets <- lapply(sets, function(set) { storage.mode(set$columns) <- "double"; set })
cat(toJSON(suppressWarnings(lapply(sets, answer)), auto_unbox = TRUE, digits = 12, na = "null"))
