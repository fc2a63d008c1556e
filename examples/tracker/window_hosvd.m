function bases = window_hosvd(stream, rank, window)
  % The HOSVD of the latest measurements, after each one.
  % stream is T x D1 x ... x DN, and bases{n} is T x Dn x rank.
  T = size(stream, 1);
  bases = cell(1, ndims(stream) - 1);
  for n = 1:numel(bases)
    D = size(stream, n + 1);
    others = setdiff(2:ndims(stream), n + 1);
    unfolded = reshape(permute(stream, [n + 1, others, 1]), D, [], T);
    bases{n} = zeros(T, D, rank);
    for t = 1:T
      bases{n}(t, :, :) = leading(unfolded(:, :, max(1, t - window + 1):t), rank);
    end
  end
end
