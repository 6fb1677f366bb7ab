# This runs at installation, in the source folder. It brings in the R code that the package shares
# with the rpy2 adapters, and stops an installation that would lack its Python code.
local({
  bridge <- file.path("inst", "python", "baldtr", "bridge")
  if (!dir.exists(bridge)) {
    stop(
      "baldtr's Python code is missing, because this copy was made without symbolic links.\n",
      "In the clone's R folder, run `Rscript bootstrap.R` and install again. Or install the\n",
      "pkgbuild package, with which remotes::install_git() does that for you.",
      call. = FALSE
    )
  }
  for (file in c("columns.R", "fitted.R")) {
    sys.source(file.path(bridge, file), envir = parent.env(environment()), keep.source = FALSE)
  }
})
