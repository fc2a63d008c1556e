function varargout = kbhit (varargin)
  error ("kbhit: nobody is at the keyboard during a run. Remove this call.");
end
