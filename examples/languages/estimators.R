ridge <- function(X, y, lambda = 1) {
  drop(solve(crossprod(X) + lambda * diag(ncol(X)), crossprod(X, y)))
}
