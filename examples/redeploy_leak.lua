-- A server gives each deployment a loader. The application leaves one listener with the server; the listener holds its
-- class, the class its loader, and the loader every other class, with all their static data.
local albedo = require "albedo"
local runner = dofile(arg[0]:match "^(.-)[^/]*$" .. "support/example_runner.lua")

local arguments = runner.parse_arguments("A redeploy leak, found and fixed.", {
  { "deployments", "Times that the application is deployed.", default = 3, minimum = 1 },
  { "kilobytes", "Static data in each deployment.", default = 1024, minimum = 1 },
})

local vm <close> = albedo.new()
vm.app:define("public class server.Link", { "public Object listener", "public Link next" })
local Server = vm.app:define("public class server.Server", { "public static Link listeners" })

local function deploy_application(version)
  local loader = vm:loader { name = "shop-v" .. version }
  local Catalogue = loader:define("public class shop.Catalogue", { "public static byte[] cache" })
  Catalogue.static.cache = vm:array("byte", arguments.kilobytes * 1024)
  local link = loader:load "server.Link"()
  link.listener, link.next = loader:define("public class shop.ShutdownListener", {})(), Server.static.listeners
  Server.static.listeners = link
  return loader
end

local function remove_listeners_of(loader)
  local link, remaining = Server.static.listeners, nil
  while link do
    local next_link = link.next
    if albedo.class_of(link.listener).loader ~= loader then
      link.next, remaining = remaining, link
    end
    link = next_link
  end
  Server.static.listeners = remaining
end

-- Returns how many loaders a full collection then unloads.
local function run_deployments(before_closing)
  for version = 1, arguments.deployments do
    local loader = deploy_application(version)
    before_closing(loader)
    loader:close()
  end
  local event = vm:collect()
  print(("%d KiB are live after a full collection"):format(event.after // 1024))
  return event.unloaded_loaders
end

runner.print_section "Undeploying only closes the loader"
runner.check_equal("loaders unloaded", run_deployments(function() end), 0)
local leaks = vm:leaks()
runner.check_equal("leaks", #leaks, arguments.deployments)
print(leaks)

runner.print_section "Cutting the path that the report names frees them"
Server.static.listeners = nil
runner.check_equal("loaders unloaded", vm:collect().unloaded_loaders, arguments.deployments)

runner.print_section "The fix: undeploying removes the application's listeners"
runner.check_equal("loaders unloaded", run_deployments(remove_listeners_of), arguments.deployments)
runner.check_equal("leaks", #vm:leaks(), 0)
