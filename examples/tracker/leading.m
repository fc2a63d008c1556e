function U = leading(X, rank)
  % The leading left singular vectors of X, with its further axes side by side.
  [U, ~] = svd(X(:, :) * X(:, :)');
  U = U(:, 1:rank);
end
