# Checking residuals, an AR(1) likelihood, and a simulator whose discrepancy is autocorrelated.
library(mvtnorm)
set.seed(1)

# A straight line through Lake Huron's level leaves residuals that are normal, but not independent.
level <- c(LakeHuron)
n <- length(level)
r <- resid(lm(level ~ seq(n)))
qq_correlation <- cor(sort(r), qnorm((1:n - 0.5) / n))
autocorrelations <- acf(r, 5, plot = FALSE)$acf[-1]
partials <- pacf(r, 5, plot = FALSE)$acf
print(qq_correlation)
print(autocorrelations)
print(partials)

# A predictive check: independent errors almost never give so large a lag-1 autocorrelation.
replicates <- replicate(200, acf(rnorm(n), 1, plot = FALSE)$acf[2])
band <- quantile(replicates, c(0.05, 0.95))
print(band)

fit <- arima(r, c(1, 0, 0), include.mean = FALSE, method = "ML",
             optim.control = list(reltol = 1e-12))
ar1 <- c(coef(fit), fit$sigma2, logLik(fit))
forecast <- predict(fit, 3)$pred
print(ar1)
print(forecast)

# The AR(1) likelihood by whitening, and as one joint normal. The two are equal.
covariance <- function(n, rho, sigma2) sigma2 * toeplitz(rho^(0:(n - 1))) / (1 - rho^2)
white <- c(r[1] * sqrt(1 - 0.8^2), r[-1] - 0.8 * r[-n])
by_whitening <- sum(dnorm(white, sd = sqrt(0.5), log = TRUE)) + log(1 - 0.8^2) / 2
jointly <- dmvnorm(r, sigma = covariance(n, 0.8, 0.5), log = TRUE)
print(by_whitening)
print(jointly)

# Observations are a simulator, plus an AR(1) discrepancy, plus errors of known variance.
growth <- function(x, theta) theta[1] + exp(theta[2] * x)
x <- (1:100) / 50
y <- growth(x, c(1, 1)) + rmvnorm(1, sigma = covariance(100, 0.8, 0.25))[1, ] + rnorm(100, sd = 0.3)
loglik <- function(par) {
  sigma <- covariance(100, tanh(par[3]), exp(par[4])) + diag(0.09, 100)
  dmvnorm(y, growth(x, par), sigma, log = TRUE)
}
best <- optim(c(0, 0.5, 0, 0), loglik, control = list(fnscale = -1, reltol = 1e-14, maxit = 5000))
theta <- best$par[1:2]
discrepancy <- c(tanh(best$par[3]), exp(best$par[4]))
maximum <- best$value
print(theta)
print(discrepancy)
print(maximum)
