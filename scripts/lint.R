# Lint the R package, and the R code that it shares with the rpy2 adapters.
root <- commandArgs(TRUE)[1]
options(lintr.linter_file = file.path(root, "R", ".lintr"))
shared <- list.files(file.path(root, "baldtr", "bridge"), "[.]R$", full.names = TRUE)
found <- c(
  list(lintr::lint_package(file.path(root, "R"), exclusions = list("inst"))),
  lapply(shared, lintr::lint)
)
for (lints in Filter(length, found)) print(lints)
quit(status = as.integer(any(lengths(found) > 0)))
