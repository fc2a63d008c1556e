function beta = ridge(X, y, lambda)
  beta = (X' * X + lambda * eye(size(X, 2))) \ (X' * y);
end
