-- A class is identified by its name and its defining loader. The dictionary also records its initiating loaders.
local albedo = require "albedo"
local runner = dofile(arg[0]:match "^(.-)[^/]*$" .. "support/example_runner.lua")

local arguments = runner.parse_arguments("Delegation: who is recorded, and what two classes of one name do.", {
  { "depth", "Loaders in the chain, the definer included.", default = 3, minimum = 3, maximum = 1000 },
})

runner.print_section "Who is recorded when a load passes up a chain"
for _, case in ipairs { { "first", 2 }, { "chain", arguments.depth } } do
  local vm <close> = albedo.new { record_initiating = case[1] }
  local chain = { vm:loader { name = "L1" } }
  chain[1]:define("public class X", {})
  for level = 2, arguments.depth do
    chain[level] = vm:loader { name = "L" .. level, parent = chain[level - 1] }
  end
  local initiating_loader, recorded_count = chain[#chain], 0
  if case[1] == "first" then print((vm:explain(initiating_loader.load, initiating_loader, "X"))) end
  initiating_loader:load "X"
  for _, loader in ipairs(chain) do
    recorded_count = recorded_count + (loader:find_loaded "X" and 1 or 0)
  end
  runner.check_equal(('loaders with an entry, with record_initiating = "%s"'):format(case[1]), recorded_count, case[2])
end

local vm <close> = albedo.new()
local Token = vm.app:define("public class api.Token", {})
local Handler = vm.app:define("public interface api.Handler", { "void handle(Token)" })

-- A web application that bundles its own copy of api.Token.
local function create_webapp_loader(order)
  return vm:loader {
    name = "webapp",
    order = order,
    find = function(loader, name) return name == "api.Token" and loader:define("public class api.Token", {}) or nil end,
  }
end

local function handle_token(loader)
  local handled_count = 0
  loader:load "api.Token"
  local Login = loader:define("public class web.Login implements api.Handler", {
    ["public void handle(api.Token)"] = function() handled_count = handled_count + 1 end,
  })
  Handler:get_method("handle", Token):invoke(Login(), Token())
  return handled_count
end

runner.print_section "Child first: the application's copy is another class"
local bundled = create_webapp_loader("child-first"):load "api.Token"
runner.check_raises("X cannot be cast to X", "ClassCastException", Token.cast, Token, bundled())
runner.check_raises(
  "an override would see the wrong Token",
  "LinkageError",
  handle_token,
  create_webapp_loader "child-first"
)

runner.print_section "The fix: shared types come from the parent"
runner.check_equal("there is one Token", create_webapp_loader("parent-first"):load "api.Token" == Token, true)
runner.check_equal("tokens handled", handle_token(create_webapp_loader "parent-first"), 1)
