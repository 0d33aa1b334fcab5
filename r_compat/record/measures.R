# Records XICOR's answers on tied data, each from the same seed.
set.seed(9)
n <- 40
data <- list(x = sample(4, n, TRUE), y = sample(6, n, TRUE), z = round(rnorm(n), 3))
seeded <- function(...) {
  set.seed(1)
  list(value = XICOR::xicor(...), next_draw = runif(1))
}
recorded <- with(data, list(
  data = data,
  plain = seeded(x, y),
  untied = seeded(z, y),
  asymptotic = seeded(x, y, pvalue = TRUE),
  continuous = seeded(x, y, pvalue = TRUE, ties = FALSE),
  permutation = seeded(x, y, pvalue = TRUE, method = "permutation", nperm = 200),
  missing = seeded(c(x, NA, 1), c(y, 1, NA)),
  factor = seeded(letters[x], factor(y, c(2, 5, 1, 6, 3, 4)), factor = TRUE),
  matrix = seeded(cbind(x, y, z))
))
jsonlite::write_json(recorded, "tests/measures/recorded/xicor.json", digits = NA, auto_unbox = TRUE)
