# Lint the R package, the R code that it shares with the rpy2 adapters, and the benchmarks.
root <- commandArgs(TRUE)[1]
options(lintr.linter_file = file.path(root, "R", ".lintr"))
others <- list.files(file.path(root, c("baldtr/bridge", "benchmarks")), "[.]R$", full.names = TRUE)
found <- c(
  list(lintr::lint_package(file.path(root, "R"), exclusions = list("inst"))),
  lapply(others, lintr::lint)
)
for (lints in Filter(length, found)) print(lints)
quit(status = as.integer(any(lengths(found) > 0)))
