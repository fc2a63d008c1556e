function rbench_serve ()
  % Answer requests from Python, one for each byte on standard input. See values.py and interpreters.py.
  crash_dumps_octave_core (false);
  sighup_dumps_octave_core (false);
  sigterm_dumps_octave_core (false);
  warning ("off", "backtrace");
  warning ("off", "Octave:shadowed-function");
  exchange = getenv ("RBENCH_EXCHANGE");
  marker = getenv ("RBENCH_MARKER");
  programs = {};
  while (true)
    fputs (stdout, marker);
    fflush (stdout);
    if (isempty (fread (stdin, 1)))
      return;
    end
    file = fopen (exchange, "r");
    request = read_value (file);
    fclose (file);
    seconds = 0;
    value = warned = failure = {};
    try
      if (request{1} == 0)
        [programs{end + 1}, value] = load_program (request{2});
      else
        [seconds, value, warned, failure] = call (programs{request{1}}, request{2:end});
      end
    catch problem
      failure = describe (problem);
    end
    file = fopen (exchange, "r+");
    try
      write_value (file, {seconds, value, warned, failure});
    catch problem
      frewind (file);
      write_value (file, {seconds, {}, warned, describe(problem)});
    end
    fclose (file);
    request = value = [];
  end
end

function [program, facts] = load_program (program)
  facts.versions = struct ();
  for name = program.packages(:)'
    found = pkg ("list", name{1});
    if (! isempty (found))
      facts.versions.(name{1}) = found{1}.version;
    end
  end
  facts.shadows = false;
  for name = program.names(:)'
    facts.shadows |= exist (name{1}, "builtin") || exist (name{1}, "file");
  end
  if (! strcmp (program.folder, program.home))
    addpath (program.folder);
  end
  cd (program.home);
  rehash ();
  nargin (program.name);  % parses it
  program.home = pwd ();
  program.path = path ();
  program.warnings = warning ();
end

function [seconds, value, warned, failure] = call (program, seed, arguments, outputs)
  seconds = 0;
  warned = failure = {};
  rand ("state", [seed; 1]);
  randn ("state", [seed; 2]);
  rande ("state", [seed; 3]);
  randg ("state", [seed; 4]);
  randp ("state", [seed; 5]);
  lastwarn ("");
  value = cell (1, outputs);
  try
    start = tic ();
    [value{:}] = invoke (program.name, arguments{:});
    seconds = toc (start);
  catch problem
    failure = describe (problem);
  end
  if (! isempty (lastwarn ()))
    warned = {lastwarn()};
  end
  tidy (program);
end

function varargout = invoke (varargin)
  % A frame for `assignin ("caller", ...)` to spoil.
  [varargout{1:nargout}] = feval (varargin{:});
end

function tidy (program)
  clear -global;
  evalin ("base", "clear -variables");
  fclose ("all");
  if (any (strcmp (program.persistent, "*")))  % no pattern matches a private function
    clear -functions;
  elseif (! isempty (program.persistent))
    clear ("-functions", program.persistent{:});
  end
  if (! strcmp (pwd (), program.home))
    cd (program.home);
  end
  if (! program.keeps_path && ! strcmp (path (), program.path))
    added = setdiff (strsplit (path (), pathsep ()), strsplit (program.path, pathsep ()));
    if (! isempty (added))
      rmpath (added{:});
    end
  end
  warning ("on", "all");
  warning (program.warnings);
end

function failure = describe (problem)
  frames = {};
  for frame = problem.stack(:)'
    if (strncmp (frame.name, "rbench_serve", 12))
      break;
    end
    frames{end + 1} = {frame.file, frame.line, frame.name};
  end
  failure = {problem.identifier, problem.message, frames};
end

function names = element_types ()
  names = {"double", "single", "double", "single", "int8", "int16", "int32", "int64", ...
           "uint8", "uint16", "uint32", "uint64", "uint8"};
end

function value = read_value (file)
  header = fread (file, 2, "double");
  count = header(2);
  switch (header(1))
    case 1
      value = count;
    case 3
      shape = fread (file, [1, count + 1], "double");
      code = shape(1);
      shape(1) = [];
      type = ["*", element_types(){code + 1}];
      if (code == 2 || code == 3)
        value = fread (file, 2 * prod (shape), type);
        value = complex (reshape (value(1:2:end), shape), reshape (value(2:2:end), shape));
      else
        value = reshape (fread (file, prod (shape), type), shape);
        if (code == 12)
          value = logical (value);
        end
      end
    case {4, 6}
      value = cell (1, count);
      for index = 1:count
        value{index} = read_value (file);
      end
      if (header(1) == 6)
        value = sparse (value{2:4}, value{1}(1), value{1}(2));
      end
    case 2
      value = char (fread (file, [1, count], "*uint8"));
    case 5
      value = struct ();
      for index = 1:count
        name = read_value (file);
        value.(name) = read_value (file);
      end
    otherwise
      value = [];
  end
end

function write_value (file, value)
  if (iscell (value))
    if (numel (value) != length (value) && ! isempty (value))  % as a list of its rows
      shape = size (value);
      value = arrayfun (@(row) reshape (value(row, :), [shape(2:end), 1]), 1:shape(1), "UniformOutput", false);
    end
    write_list (file, 4, value);
  elseif (issparse (value))
    [rows, columns, entries] = find (value);
    write_list (file, 6, {size(value), rows, columns, entries});
  elseif (isnumeric (value) || islogical (value))
    code = [find(strcmp (class (value), element_types ()), 1) - 1, 12](1);
    type = element_types (){code + 1};
    if (iscomplex (value))
      fwrite (file, [3, ndims(value), code + 2, size(value)], "double");
      fwrite (file, [real(value(:)), imag(value(:))].', type);
    elseif (code == 0 && isscalar (value))
      fwrite (file, [1, value], "double");
    else
      fwrite (file, [3, ndims(value), code, size(value)], "double");
      fwrite (file, full (value), type);
    end
  elseif (ischar (value) && size (value, 1) > 1)
    write_list (file, 4, cellstr (value));
  elseif (ischar (value))
    fwrite (file, [2, numel(value)], "double");
    fwrite (file, uint8 (value));
  elseif (isstruct (value) && ! isscalar (value))
    write_value (file, num2cell (value));
  elseif (isstruct (value))
    fwrite (file, [5, numfields(value)], "double");
    for [item, name] = value
      write_value (file, name);
      write_value (file, item);
    end
  elseif (isa (value, "containers.Map"))
    write_list (file, 5, [keys(value); values(value)], double (value.Count));
  else
    error ("rbench:InputError", "a %s cannot be returned to Python. Return numbers, text, cells or structs.",
           class (value));
  end
end

function write_list (file, kind, items, count = numel (items))
  fwrite (file, [kind, count], "double");
  for index = 1:numel (items)
    write_value (file, items{index});
  end
end
