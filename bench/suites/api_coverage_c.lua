-- Every call of the C interface, on the same axes as the Lua one. c/native/api_coverage.c has the workloads.
local growth = require "bench.suites.growth"
local variants = require "bench.suites.variants"

local WORKLOADS = {
  {
    "flat members",
    "open_close set_options public_method declared_method absent_method public_field call call_boxed accessor get",
    "get_boxed set bind compile resolve_field resolve_static resolve_method library annotations flags metadata proxy",
  },
  { "linear members", "define_wide define_subclass redefine allocate new_instance" },
  { "linear members", "define_hidden initializer initial_values" },
  { "flat depth", "class_of public_method absent_method public_field call get set bind allocate" },
  { "linear depth", "define_subclass compile follow" },
  { "flat receivers", "call_each get_each" },
  { "flat chain", "new_loader load_again type" },
  { "linear chain", "load_first load_absent define_subclass define_class_file check_linkage" },
  { "flat length", "call_bytes" },
  { "linear length", "new_array new_buffer intern call_text churn" },
  { "flat loaders", "load_first hold_release push_pop weak soft load_event gc_event scavenge stats" },
  { "linear loaders", "collect verify" },
  { "flat live_mib", "allocate scavenge" },
  { "linear live_mib", "collect verify" },
}

---@param quick boolean
---@return bench.Row[]
return function(quick)
  local rows = { style = "api_coverage" }
  for _, group in ipairs(WORKLOADS) do
    for workload in table.concat(group, " ", 2):gmatch "%S+" do
      local function create_sized_variant(name, axis, size)
        return variants.create_native(
          name,
          ("%s %s=%d %s"):format(workload, axis, size, axis == "loaders" and "metaspace=8192" or "")
        )
      end
      rows[#rows + 1] = growth.create_scaling_row(workload, group[1], quick, create_sized_variant)
    end
  end
  for _, workload in ipairs { "call_text length=4", "call_bytes", "call_struct" } do
    rows[#rows + 1] = growth.create_comparison_row(
      workload .. " beside call",
      variants.create_native("plain", "call"),
      variants.create_native("this", workload)
    )
  end
  return rows
end
