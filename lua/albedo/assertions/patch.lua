-- busted loads a module again for each spec file, but luassert only once, so a patch must not wrap an earlier one.
local util = require "luassert.util"

util.albedo_originals = util.albedo_originals or {}

---Replaces `owner[key]`, a function of luassert, with what `create_replacement` makes of the original.
---@param owner table
---@param key string
---@param create_replacement fun(original: function): function
return function(owner, key, create_replacement)
  local original = util.albedo_originals[owner[key]] or owner[key]
  local replacement = create_replacement(original)
  util.albedo_originals[owner[key]], util.albedo_originals[replacement] = nil, original
  owner[key] = replacement
end
