function pause (varargin)
  % Nobody is there to press a key.
  if (nargin)
    builtin ("pause", varargin{:});
  end
end
