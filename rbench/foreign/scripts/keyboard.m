function varargout = keyboard (varargin)
  error ("keyboard: nobody is at the keyboard during a run. Remove this call.");
end
