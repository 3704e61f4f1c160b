-- Albedo: classes, loaders and inflating reflection on a generational heap.
local core = require "albedo.core"
local runtime = require "albedo.runtime"

return {
  version = core.version,
  new = runtime.new,
  class_of = core.class_of,
  unsafe = core.unsafe,

  library = core.library,
  close_library = core.close_library,
  get_symbol_address = core.get_symbol_address,
  errno = core.errno,
  pointer = core.pointer,
  peek = core.peek,
  poke = core.poke,
  copy_memory = core.copy_memory,
  string = core.string,

  clock = core.clock,
  chart = runtime.load_lazily("albedo.chart", "new"),
  read_gc_log = runtime.load_lazily("albedo.gc.log_reader", "read_log"),
  diagnose_gc = runtime.load_lazily("albedo.gc.diagnosis", "diagnose"),
  replay_gc = runtime.load_lazily("albedo.gc.replay", "replay"),
  parse_jvm_flags = runtime.load_lazily("albedo.jvm_flags", "parse_flags"),
}
