# Answer requests from Python, one for each byte on standard input. See values.py and interpreters.py.
# Nothing here is in the global environment, or looks there: that belongs to the user's code.
local(envir = new.env(parent = baseenv()), {

read_value <- function(file) {
  header <- readBin(file, "double", 2L)
  count <- header[2L]
  parts <- function() lapply(seq_len(count), function(index) read_value(file))
  switch(header[1L] + 1L,
    NULL,
    count,
    utf8(rawToChar(readBin(file, "raw", count))),
    {
      shape <- readBin(file, "double", count + 1L)
      type <- switch(as.character(shape[1L]), "0" = "double", "2" = "complex", "8" = "raw", "13" = "integer", "logical")
      value <- readBin(file, type, prod(shape[-1L]))
      if (count > 1L) dim(value) <- shape[-1L]
      value
    },
    parts(),
    {
      pairs <- lapply(seq_len(2L * count), function(index) read_value(file))
      odd <- 2L * seq_len(count) - 1L
      structure(pairs[odd + 1L], names = as.character(pairs[odd]))
    },
    {
      p <- parts()
      if (!requireNamespace("Matrix", quietly = TRUE)) refuse("sparse matrices need R's package Matrix. Install it.")
      Matrix::sparseMatrix(p[[2L]], p[[3L]], x = p[[4L]], dims = p[[1L]])
    },
    {
      p <- parts()
      replace(utf8(readBin(p[[2L]], "character", length(p[[1L]]))), p[[1L]], NA_character_)
    },
    {
      p <- parts()
      structure(p[[1L]], levels = p[[2L]], class = c(if (p[[3L]]) "ordered", "factor"))
    },
    {
      p <- parts()
      rows <- if (is.null(p[[2L]])) .set_row_names(max(0L, lengths(p[[1L]]))) else p[[2L]]
      structure(p[[1L]], row.names = rows, class = "data.frame")
    },
    .POSIXct(parts()[[1L]], "UTC")
  )
}

utf8 <- function(text) `Encoding<-`(text, "UTF-8")

refuse <- function(...) stop(errorCondition(paste0(...), class = "InputError"))

write_value <- function(file, value) {
  header <- function(...) writeBin(as.double(c(...)), file)
  parts <- function(kind, items, count = length(items)) {
    header(kind, count)
    for (item in items) write_value(file, item)
  }
  if (is.null(value)) {
    header(0, 0)
  } else if (is.language(value)) {
    write_value(file, paste(deparse(value), collapse = " "))
  } else if (isS4(value) && methods::is(value, "sparseMatrix")) {
    entries <- methods::as(methods::as(value, "generalMatrix"), "TsparseMatrix")
    values <- if (methods::.hasSlot(entries, "x")) entries@x else rep(TRUE, length(entries@i))
    parts(6, list(dim(value), entries@i + 1, entries@j + 1, values))
  } else if (isS4(value) && methods::is(value, "Matrix")) {
    write_value(file, methods::as(value, "matrix"))
  } else if (is.object(value) && is.factor(value)) {
    parts(8, list(as.integer(value), levels(value), is.ordered(value)))
  } else if (is.object(value) && is.data.frame(value)) {
    parts(9, list(as.list(value), if (.row_names_info(value) > 0L) row.names(value)))
  } else if (is.object(value) && inherits(value, c("Date", "POSIXt"))) {
    parts(10, list(as.double(as.POSIXct(value))))
  } else if (is.list(value)) {
    value <- as.list(unclass(value))
    keys <- names(value)
    if (is.null(keys)) return(parts(4, value))
    unnamed <- is.na(keys) | !nzchar(keys)
    keys[unnamed] <- which(unnamed)
    parts(5, rbind(as.list(make.unique(keys)), unname(value)), length(keys))
  } else if (is.character(value) && length(value) == 1L && !is.na(value) && is.null(dim(value))) {
    bytes <- charToRaw(enc2utf8(value))
    header(2, length(bytes))
    writeBin(bytes, file)
  } else if (is.character(value)) {
    parts(7, list(is.na(value), writeBin(enc2utf8(as.vector(value)), raw(), useBytes = TRUE)))
  } else if (is.atomic(value)) {
    shape <- if (is.null(dim(value))) length(value) else dim(value)
    header(3, length(shape), switch(typeof(value), double = 0, complex = 2, raw = 8, integer = 13, 14), shape)
    attributes(value) <- NULL
    writeBin(value, file)
  } else {
    refuse("a ", class(value)[1L], " cannot be returned to Python. Return numbers, text, data frames or lists.")
  }
}

# The variables of the global environment and of every other that they lead to, such as a closure's.
snapshot <- function() {
  found <- list()
  visit <- function(value) {
    if (is.function(value)) value <- environment(value)
    if (isS4(value) && is.environment(value)) value <- as.environment(value)
    if (is.list(value)) for (item in unclass(value)) if (!missing(item)) visit(item)
    is_own <- is.environment(value) && (identical(value, globalenv()) || !nzchar(environmentName(value)))
    if (!is_own || any(vapply(found, function(seen) identical(seen$place, value), NA))) return()
    variables <- tryCatch(as.list.environment(value, all.names = TRUE), error = function(problem) NULL)
    if (is.null(variables)) return()
    is_plain <- function(name) !bindingIsLocked(name, value) && !bindingIsActive(name, value)
    plain <- variables[vapply(names(variables), is_plain, NA)]
    found[[length(found) + 1L]] <<- list(place = value, variables = variables, plain = plain)
    visit(variables)
    visit(parent.env(value))
  }
  visit(globalenv())
  list(environments = found, options = as.list(.Options), folder = getwd(), search = search())
}

restore <- function(state) {
  for (saved in state$environments) {
    place <- saved$place
    now <- as.list.environment(place, all.names = TRUE)
    if (identical(now, saved$variables)) next
    extra <- names(now)[!names(now) %in% names(saved$variables)]
    if (length(extra)) rm(list = extra, envir = place)
    list2env(saved$plain, place)
  }
  if (!identical(getwd(), state$folder)) setwd(state$folder)
  if (!identical(as.list(.Options), state$options)) {
    extra <- setdiff(names(.Options), c(names(state$options), names(package_options)))
    options(c(package_options, state$options, structure(vector("list", length(extra)), names = extra)))
  }
  if (!identical(search(), state$search)) {
    for (name in setdiff(search(), state$search)) if (!startsWith(name, "package:")) detach(name, character.only = TRUE)
  }
}

# A package sets its options once, as it is loaded, so they must outlast the call that loads it.
noting_package_options <- function(before, work) {
  count <- length(loadedNamespaces())
  on.exit(if (length(loadedNamespaces()) != count) {
    new <- setdiff(names(.Options), c(names(before$options), names(package_options)))
    package_options[new] <<- as.list(.Options)[new]
  })
  work
}

load_program <- function(program) {
  restore(at_start)
  installed <- Filter(function(name) nzchar(system.file(package = name)), program$packages)
  own <- Filter(function(name) !identical(utils::packageDescription(name)$Priority, "base"), installed)
  versions <- sapply(installed, function(name) if (name %in% own) format(utils::packageVersion(name)) else "",
                     simplify = FALSE)
  facts <- list(versions = structure(versions, names = as.character(installed)))
  if (!all(program$required %in% installed)) return(facts)
  noting_package_options(at_start, for (name in installed) requireNamespace(name, quietly = TRUE))
  setwd(program$home)
  set.seed(0L, "default", "default", "default")
  source(program$file, encoding = "UTF-8")
  facts$functions <- as.list(Filter(function(name) is.function(globalenv()[[name]]), ls(globalenv(), all.names = TRUE)))
  if (program$name %in% facts$functions) {
    parameters <- as.list(formals(args(globalenv()[[program$name]])))
    is_literal <- vapply(parameters, function(default) is.null(default) || is.atomic(default), NA)
    # R would compile it during its second call, and that would count as its time.
    try(assign(program$name, compiler::cmpfun(globalenv()[[program$name]]), globalenv()), silent = TRUE)
    facts$parameters <- as.list(names(parameters))
    facts$defaults <- parameters[is_literal]
  }
  programs[[length(programs) + 1L]] <<- list(name = as.name(program$name), state = snapshot())
  facts
}

run <- function(program, seed, arguments, keys) {
  restore(program$state)
  assign(".Random.seed", c(10403L, 624L, seed), globalenv())  # the whole state of the default generator
  # The call names its arguments, so that a message or `substitute` does not spell out the data.
  symbols <- sprintf(".%d", seq_along(arguments))
  frame <- list2env(structure(arguments, names = symbols), parent = globalenv())
  call <- as.call(c(program$name, structure(lapply(symbols, as.name), names = keys)))
  start <- unclass(Sys.time())
  value <- eval(call, frame)
  seconds <<- unclass(Sys.time()) - start
  value
}

describe <- function(problem, calls) {
  frames <- list()
  for (index in rev(seq_along(calls))) {
    line <- attr(calls[[index]], "srcref")
    if (is.null(line)) next
    inside <- deparse(calls[[index - 1L]][[1L]], nlines = 1L)
    frames[[length(frames) + 1L]] <- list(attr(line, "srcfile")$filename, line[1L], inside)
  }
  call <- conditionCall(problem)
  is_helpful <- is.call(call) && !identical(call[[1L]], quote(eval)) && !identical(call[[1L]], quote(source))
  where <- if (is_helpful) paste0(" (in ", deparse(call, nlines = 1L), ")")
  list(paste0("rbench:", class(problem)[1L]), paste0(conditionMessage(problem), where), frames)
}

answer <- function() {
  warned <- character()
  calls <- list()
  failure <- list()
  seconds <<- 0
  value <- tryCatch(
    withCallingHandlers(
      {
        file <- file(exchange, "rb", raw = TRUE)
        request <- tryCatch(read_value(file), finally = close(file))
        if (request[[1L]] == 0) {
          assign("ofile", request[[2L]]$file, sys.frame(1L))  # where scripts look for their own path
          load_program(request[[2L]])
        } else {
          program <- programs[[request[[1L]]]]
          noting_package_options(program$state, run(program, request[[2L]], request[[3L]], request[[4L]]))
        }
      },
      warning = function(problem) if (getOption("warn") < 2L) {
        if (getOption("warn") >= 0L && length(warned) < 10L) warned <<- union(warned, conditionMessage(problem))
        tryInvokeRestart("muffleWarning")
      },
      error = function(problem) calls <<- sys.calls()
    ),
    error = function(problem) {
      failure <<- describe(problem, calls)
      NULL
    }
  )
  while (sink.number()) sink()
  reply <- function(value, failure) {
    file <- file(exchange, "r+b", raw = TRUE)
    on.exit(close(file))
    write_value(file, list(seconds, value, as.list(warned), failure))
  }
  tryCatch(reply(value, failure), error = function(problem) reply(NULL, list("rbench:InputError", conditionMessage(problem), list())))
}

options(keep.source = TRUE, device = function(...) grDevices::pdf(NULL))
exchange <- Sys.getenv("RBENCH_EXCHANGE")
marker <- Sys.getenv("RBENCH_MARKER")
programs <- package_options <- list()
seconds <- 0
at_start <- snapshot()
repeat {
  cat(marker)
  flush(stdout())
  input <- file("stdin", "rb")  # each time, as the user's code may close all connections
  if (!length(readBin(input, "raw"))) break
  close(input)
  answer()
}

})
