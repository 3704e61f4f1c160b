-- A small framework, as Spring or Guice would build it, and then the cost of its serializer, removed step by step.
local albedo = require "albedo"
local runner = dofile(arg[0]:match "^(.-)[^/]*$" .. "support/example_runner.lua")

local arguments = runner.parse_arguments("An annotation-driven container, a proxy, and a reflective serializer.", {
  { "orders", "Orders whose lookups and garbage are counted.", default = 10000, minimum = 1 },
}, { "seconds" })

local vm <close> = albedo.new()
local framework = vm:loader { name = "framework" }
local Inject = framework:define("public @interface di.Inject", {})
local Counted = framework:define("public @interface di.Counted", {})
local Provides = framework:define("public @interface di.Provides", { "Class<?> value()" })
local Column = framework:define("public @interface di.Column", { "int position()", "long scale() default 1" })

local function define_application()
  local loader = vm:loader { name = "shop", parent = framework }
  loader:define("public interface shop.Prices", { "@di.Counted long get_price(int item)", "int get_item_count()" })
  loader:define("@di.Provides(Prices.class) public class shop.Catalog implements Prices", {
    ["public long get_price(int item)"] = function(_, item) return 100 * item end,
    ["public int get_item_count()"] = function() return 12 end,
  })
  loader:define("@di.Provides(Checkout.class) public class shop.Checkout", {
    "@di.Inject private Prices prices",
    ["public long get_total(int item, int quantity)"] = function(self, item, quantity)
      return item <= self.prices:get_item_count() and self.prices:get_price(item) * quantity or 0
    end,
  })
  return loader
end

-- The container knows no class of the application. It reads their annotations.
local function create_container(loader, class_names)
  local container, providers, instances = { call_counts = {} }, {}, {}
  for _, name in ipairs(class_names) do
    local class = loader:load(name)
    providers[class:get_annotation(Provides).values.value] = class
  end

  local function count_calls(interface, target)
    local call_counts = container.call_counts -- keyed by method
    for _, method in ipairs(interface:get_methods()) do
      call_counts[method] = method:get_annotation(Counted) and 0
    end
    return loader:create_proxy({ interface }, function(_, method, ...)
      if call_counts[method] then call_counts[method] = call_counts[method] + 1 end
      return method:invoke(target, ...)
    end)
  end

  function container.get_instance(type)
    if instances[type] then return instances[type] end
    local instance = providers[type]:get_constructor():new_instance()
    instances[type] = type.kind == "interface" and count_calls(type, instance) or instance
    for _, field in ipairs(providers[type]:get_declared_fields()) do
      if field:get_annotation(Inject) then
        field:set_accessible(true):set(instance, container.get_instance(field.type))
      end
    end
    return instances[type]
  end

  return container
end

local function run_application()
  local loader = define_application()
  local container = create_container(loader, { "shop.Catalog", "shop.Checkout" })
  local Prices = loader:load "shop.Prices"

  runner.print_section "1. The container wires the application from its annotations"
  local checkout = container.get_instance(loader:load "shop.Checkout")
  runner.check_equal("the total of 3 of item 7", checkout:get_total(7, 3), 2100)

  runner.print_section "2. An interface is injected as a proxy, which counts the calls of its @Counted methods"
  local prices, catalog = container.get_instance(Prices), loader:load "shop.Catalog"()
  print("The field holds an instance of " .. albedo.class_of(prices).name .. ".")
  runner.check_equal("calls of get_price", container.call_counts[Prices:get_method("get_price", "int")], 1)
  runner.check_equal("calls of get_item_count", container.call_counts[Prices:get_method "get_item_count"], nil)
  runner.run_benchmark(vm, {
    { "direct", function() return catalog:get_price(7) end },
    { "through the proxy", function() return prices:get_price(7) end },
  })
  loader:close()
end

run_application()
vm:collect()
runner.check_equal("closed loaders that the proxy's class keeps alive", #vm:leaks(), 0)

runner.print_section "3. A serializer writes the @Column fields of any class into a row"
local Order = vm:loader({ parent = framework }):define("public class shop.Order", {
  { "@di.Column(position = 2) private int quantity", 3 },
  { "@di.Column(position = 1) private long id", 4200 },
  { "@di.Column(position = 3, scale = 100) private long euros", 21 },
  "private int cached_hash",
})
local order, row = Order(), vm:array("long", 3)

local function find_columns(class)
  local columns = {}
  for _, field in ipairs(class:get_declared_fields()) do
    local column = field:get_annotation(Column)
    if column then
      columns[column.values.position] = { field = field:set_accessible(true), scale = column.values.scale }
    end
  end
  return columns
end

local function write_boxed(columns, object)
  for position, column in ipairs(columns) do
    row[position] = column.field:get_boxed(object).value * column.scale
  end
end

local function write_unboxed(columns, object)
  for position = 1, #columns do
    row[position] = columns[position].field:get(object) * columns[position].scale
  end
end

-- Unrolls the loop, as Jackson's Afterburner does with bytecode. Each field is then a constant, which is inlined.
local function generate_writer(columns)
  local declarations, statements = {}, {}
  for position, column in ipairs(columns) do
    declarations[position] = ("local field%d = columns[%d].field"):format(position, position)
    statements[position] = ("row[%d] = field%d:get(object) * %d"):format(position, position, column.scale)
  end
  local source = "local columns, row = ... %s return function(object) %s end"
  return assert(load(source:format(table.concat(declarations, " "), table.concat(statements, " "))))(columns, row)
end

local columns = find_columns(Order)
local write_generated = generate_writer(columns)
local steps = {
  { "look up for each object", function() write_boxed(find_columns(Order), order) end, lookups = 1, boxes = 3 },
  { "cache the columns", function() write_boxed(columns, order) end, lookups = 0, boxes = 3 },
  { "read without boxes", function() write_unboxed(columns, order) end, lookups = 0, boxes = 0 },
  { "generate the writer", function() write_generated(order) end, lookups = 0, boxes = 0 },
}

local BOX_BYTES = vm.boot:load("Long"):layout().size
local cases = {}
for index, step in ipairs(steps) do
  local name, write_order = table.unpack(step)
  local function count_per_order(counter)
    return runner.measure_counter_delta(vm, counter, function()
      for _ = 1, arguments.orders do
        write_order()
      end
    end) // arguments.orders
  end
  print(("\nStep %d: %s"):format(index, name))
  row[1], row[2], row[3] = 0, 0, 0
  runner.check_equal("lookups for each order", count_per_order "cache_hits", step.lookups)
  runner.check_equal("boxes for each order", count_per_order "allocated_bytes" // BOX_BYTES, step.boxes)
  runner.check_equal("the row", table.concat(row, ",", 1, 3), "4200,3,2100")
  cases[index] = { name, write_order }
end

runner.print_section "4. The last step costs what a writer inside the class does"
table.insert(cases, {
  "handwritten",
  function()
    row[1], row[2], row[3] = order.id, order.quantity, order.euros * 100
  end,
})
vm:as(Order, runner.run_benchmark, vm, cases)
