# Variables that vary together: a copula, xi, imputation, and two outcomes in one forest.
library(copula)
library(mvtnorm)
library(XICOR)
set.seed(1)

# A Gaussian copula for earthquakes near Fiji. Its parameters come from Kendall's tau.
u <- pobs(quakes[, c("depth", "mag", "stations")])
fit <- fitCopula(normalCopula(dim = 3, dispstr = "un"), u, method = "itau")
copula_rho <- coef(fit)
print(copula_rho)

# New margins keep the rank correlations, and change Pearson's.
v <- rCopula(1000, fit@copula)
reshaped <- cbind(qgamma(v[, 1], 1), qbeta(v[, 2], 0.25, 0.5), qnorm(v[, 3]))
kendall <- corKendall(reshaped)
pearson <- cor(reshaped)
print(kendall)
print(pearson)

# Xi of correlated normals, of a parabola, and of an unrelated binary outcome, which is all ties.
z <- rmvnorm(1000, sigma = p2P(0.5))
coin <- rbinom(1000, 1, 0.5)
xi <- c(xicor(z[, 1], z[, 2]), xicor(z[, 1], z[, 1]^2), xicor(z[, 1], coin))
print(xi)

# Imputation under a normal model, by Gibbs sampling (Hoff 2009, section 7.5).
Y <- as.matrix(airquality[, c("Ozone", "Solar.R", "Wind", "Temp")])
n <- nrow(Y)
gaps <- is.na(Y)
m0 <- colMeans(Y, na.rm = TRUE)
L0 <- p2P(rep(0.1, 6)) * outer(m0 / 2, m0 / 2)
filled <- ifelse(gaps, rep(m0, each = n), Y)
precision <- solve(L0)
ozone <- matrix(0, 300, sum(gaps[, 1]))
for (sweep in 1:300) {
  Ln <- solve(solve(L0) + n * precision)
  mu <- rmvnorm(1, Ln %*% (solve(L0, m0) + precision %*% colSums(filled)), Ln)[1, ]
  centred <- t(t(filled) - mu)
  precision <- rWishart(1, n + 6, solve(L0 + crossprod(centred)))[, , 1]
  for (j in 1:2) {
    rows <- gaps[, j]
    pull <- t(t(filled[rows, ]) - mu) %*% precision[, j] / precision[j, j]
    filled[rows, j] <- rnorm(sum(rows), filled[rows, j] - pull, 1 / sqrt(precision[j, j]))
  }
  ozone[sweep, ] <- filled[gaps[, 1], 1]
}
imputed_ozone <- colMeans(ozone[-(1:100), ])
print(imputed_ozone)

if (!requireNamespace("stochtree", quietly = TRUE)) quit()
library(stochtree)

# Two parties' shares of the vote in 100 regions, at two elections. Their errors oppose.
lean <- runif(100)
election <- function() {
  X <- cbind(lean + rnorm(100, sd = 0.05), runif(100), runif(100))
  swing <- 30 * X[, 1] + 6 * X[, 2]
  list(X = X, Y = cbind(30 + swing, 65 - swing) + rmvnorm(100, sigma = 4 * p2P(-0.8)))
}
past <- election()
future <- election()
general <- list(num_chains = 10, random_seed = 1)
forest <- list(num_trees = 50)

# A forest for each party. What their residuals share, neither model knows.
separate <- lapply(1:2, function(k) {
  bart(past$X, past$Y[, k], X_test = future$X, num_gfr = 10, num_burnin = 100,
       general_params = general, mean_forest_params = forest)
})
separate_forecast <- sapply(separate, function(model) rowMeans(model$y_hat_test))
residual_correlation <- cor(future$Y - separate_forecast)[1, 2]
print(residual_correlation)

# One forest for both: the outcomes are stacked, and each leaf has a value for each party.
# It has no intercept for each region, which could only make a region's two errors agree.
party <- kronecker(diag(2), rep(1, 100))
shared <- bart(
  rbind(past$X, past$X), c(past$Y), leaf_basis_train = party,
  X_test = rbind(future$X, future$X), leaf_basis_test = party,
  num_gfr = 10, num_burnin = 100,
  general_params = c(general, sample_sigma2_global = FALSE),
  mean_forest_params = c(forest, sample_sigma2_leaf = FALSE),
  variance_forest_params = list(num_trees = 10)
)
shared_forecast <- matrix(rowMeans(shared$y_hat_test), 100)
rmse <- sqrt(c(mean((future$Y - separate_forecast)^2), mean((future$Y - shared_forecast)^2)))
print(shared_forecast)
print(rmse)

# How like the first region each is: the share of trees in which the two have one leaf.
leaves <- computeForestLeafIndices(separate[[1]], future$X, "mean")
leaves <- matrix(leaves, 100)
similarity <- colMeans(t(leaves) == leaves[1, ])
print(similarity)
