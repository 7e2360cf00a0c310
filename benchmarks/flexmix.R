# Rscript flexmix.R DATA K LABELS: prints the seconds of one fit, and writes its labels.
suppressMessages(library(flexmix))
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[1])
fit_once <- function(data) flexmix(y ~ ., data = data, k = as.integer(arguments[2]))
set.seed(1)
invisible(fit_once(head(rows, 300)))
repeats <- if (nrow(rows) < 10000) 5 else 1
seconds <- system.time(for (i in seq_len(repeats)) fit <- fit_once(rows))[["elapsed"]]
writeLines(as.character(clusters(fit) - 1), arguments[3])
cat(seconds / repeats)
