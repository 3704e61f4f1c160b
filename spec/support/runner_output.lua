-- A busted output handler: it prints each failure as it happens, and last the counts that runner.sh adds up.
local busted = require "busted"

return function()
  local handler = require "busted.outputHandlers.base"()

  local function report_failure(element, _, message, trace)
    local location = trace and trace.short_src and ("%s:%s"):format(trace.short_src, trace.currentline) or element.name
    print(("FAILED %s\n  %s\n  %s\n"):format(location, handler.getFullName(element), message))
    io.stdout:flush()
    return nil, true
  end

  -- After a crash, this file contains the name of the spec that was running.
  local progress_path = os.getenv "ALBEDO_PROGRESS"
  local function record_progress(element)
    local file <close> = assert(io.open(progress_path, "w"))
    file:write(handler.getFullName(element))
    return nil, true
  end

  local function print_summary()
    local failed = handler.failuresCount + handler.errorsCount
    print(("%d passed, %d failed, %d skipped"):format(handler.successesCount, failed, handler.pendingsCount))
    io.stdout:flush()
    return nil, true
  end

  busted.subscribe({ "failure" }, report_failure)
  busted.subscribe({ "error" }, report_failure)
  if progress_path then busted.subscribe({ "test", "start" }, record_progress) end
  busted.subscribe({ "exit" }, print_summary)
  return handler
end
