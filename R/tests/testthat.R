library(testthat)
library(baldtr)

results <- as.data.frame(test_check("baldtr"))
if (nzchar(Sys.getenv("BALDTR_REQUIRE_R")) && any(results$skipped)) {
  stop("These tests were skipped: ", toString(results$test[results$skipped]))
}
