# For each line of input, runs code.R in the folder given and saves its value beside it.
folder <- commandArgs(TRUE)[1]
library(baldtr, lib.loc = folder)
requests <- file("stdin", "r")
while (length(readLines(requests, 1))) {
  outcome <- try(saveRDS(source(file.path(folder, "code.R"))$value, file.path(folder, "value.rds")))
  writeLines(if (inherits(outcome, "try-error")) "failed" else "done")
  flush(stdout())
}
