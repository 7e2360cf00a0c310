# Rscript flexmix.R DATA K FAMILY STARTS TOLERANCE LABELS
# Prints the seconds and the log likelihood of the best fit, and writes its labels.
# DATA has the columns y, x1, x2 and so on, and may have id, offset, trials and a concomitant w.
# K is a number of groups, or "auto" for the lowest BIC of one to five.
suppressMessages(library(flexmix))
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[1])
k <- if (arguments[2] == "auto") 1:5 else as.integer(arguments[2])
family <- arguments[3]
starts <- as.integer(arguments[4])
control <- list(tolerance = as.numeric(arguments[5]))

response <- if (family == "binomial") "cbind(y, trials - y)" else "y"
covariates <- paste(grep("^x", names(rows), value = TRUE), collapse = " + ")
subjects <- if ("id" %in% names(rows)) "| id" else ""
formula <- as.formula(paste(response, "~", covariates, subjects))

best_fit <- function(data, k, starts) {
  model <- FLXMRglm(family = family, offset = data[["offset"]])
  concomitant <- if ("w" %in% names(data)) FLXPmultinom(~w) else FLXPconstant()
  fits <- stepFlexmix(
    formula, data = data, k = k, nrep = starts, model = model, concomitant = concomitant,
    control = control, verbose = FALSE
  )
  if (length(k) > 1) getModel(fits, "BIC") else fits
}

set.seed(1)
invisible(best_fit(rows, 1, 1)) # so that loading the code is not timed
seconds <- system.time(fit <- best_fit(rows, k, starts))[["elapsed"]]
writeLines(as.character(clusters(fit) - 1), arguments[6])
cat(seconds, format(as.numeric(logLik(fit)), digits = 15))
