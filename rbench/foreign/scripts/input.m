function varargout = input (varargin)
  error ("input: nobody is at the keyboard during a run. Remove this call.");
end
