local albedo = require "albedo"
local native = require "spec.native.support"
local support = require "spec.support"

-- Imports each declaration under its function's name, less `prefix`.
local function import_all(vm, library, prefix, declarations)
  local functions = {}
  for _, declaration in ipairs(declarations) do
    functions[declaration:match(prefix .. "([%w_]+)%(")] = vm:import(albedo.library(library), declaration)
  end
  return functions
end

describe("real libraries", function()
  support.describe_each_tier(describe, function(options)
    local vm
    before_each(function() vm = support.create_runtime(options) end)

    it("libc sorts through a callback that collects", function()
      local numbers, sorted, comparisons = {}, {}, 0
      for i = 1, 60 do
        numbers[i], sorted[i] = i * 37 % 61 - 30, i - 30
      end
      local compare = native.create_callback(vm, "int f(pointer, pointer)", function(a, b)
        comparisons = comparisons + 1
        if comparisons % 50 == 0 then native.move_all_objects(vm) end
        return albedo.peek(a, "int") - albedo.peek(b, "int")
      end)
      local array = vm:array("int", numbers)
      vm:import(albedo.library "c", "void qsort(int[], size_t, size_t, pointer)")(array, #array, 4, compare)
      assert.same(sorted, native.convert_to_list(array))
    end)

    it("libc divides and formats", function()
      vm.app:define("public struct div_t", { "public int quot", "public int rem" })
      vm.app:define("public struct ldiv_t", { "public long quot", "public long rem" })
      local c = import_all(vm, "c", "", {
        "div_t div(int, int)",
        "ldiv_t ldiv(long, long)",
        "int snprintf(ubyte[], size_t, String, ... int, double)",
      })
      local small, large, text = c.div(-17, 5), c.ldiv(math.maxinteger, 10), vm:array("ubyte", 8)
      assert.same({ -3, -2, math.maxinteger // 10, 7 }, { small.quot, small.rem, large.quot, large.rem })
      assert.equal(9, c.snprintf(text, #text, "%d/%.3f", 100, 0.5))
      assert.equal("100/0.5\0", text:string())
    end)

    it("zlib deflates and inflates a stream, with collections between the steps", function()
      local OK, STREAM_END, BUF_ERROR, NO_FLUSH, FINISH, CHUNK = 0, 1, -5, 0, 4, 2048
      local fields = {}
      for field in
        ([[pointer next_in, uint avail_in, ulong total_in, pointer next_out, uint avail_out, ulong total_out,
           pointer msg, pointer state, pointer zalloc, pointer zfree, pointer opaque, int data_type, ulong adler,
           ulong reserved]]):gmatch "%w+ [%w_]+"
      do
        fields[#fields + 1] = "public " .. field
      end
      local Stream = vm.app:define("public struct z_stream", fields)
      local z = import_all(vm, "z", "", {
        "String zlibVersion()",
        "ulong adler32(ulong, ubyte[], uint)",
        "int deflateInit_(ref z_stream, int, String, int)",
        "int deflate(ref z_stream, int)",
        "int deflateEnd(ref z_stream)",
        "int inflateInit_(ref z_stream, String, int)",
        "int inflate(ref z_stream, int)",
        "int inflateEnd(ref z_stream)",
      })

      -- zlib keeps the addresses of the stream and of both buffers from one call to the next.
      local function run_zlib_stream(stream, step, text)
        local output, pieces, status = vm:buffer("ubyte", CHUNK), {}, OK
        for at = 1, #text, CHUNK do
          local input = vm:buffer("ubyte", text:sub(at, at + CHUNK - 1))
          stream.next_in, stream.avail_in = input, #input
          repeat
            stream.next_out, stream.avail_out = output, CHUNK
            native.move_all_objects(vm)
            status = step(stream, step == z.deflate and at + CHUNK > #text and FINISH or NO_FLUSH)
            if status < 0 and status ~= BUF_ERROR then return nil, albedo.string(stream.msg) end
            pieces[#pieces + 1] = output:string(CHUNK - stream.avail_out)
          until stream.avail_out > 0
        end
        assert.equal(STREAM_END, status)
        return table.concat(pieces)
      end

      local function inflate_bytes(bytes)
        local stream = Stream()
        assert.equal(OK, z.inflateInit_(stream, z.zlibVersion(), Stream.size))
        local text, message = run_zlib_stream(stream, z.inflate, bytes)
        assert.equal(OK, z.inflateEnd(stream))
        return text or message
      end

      local lines = {}
      for i = 1, 1500 do
        lines[i] = ("line %d\0%d\n"):format(i, i * i)
      end
      local text, stream = table.concat(lines), Stream()
      assert.equal(OK, z.deflateInit_(stream, 6, z.zlibVersion(), Stream.size))
      local packed = run_zlib_stream(stream, z.deflate, text)
      assert.same({ #text, #packed }, { stream.total_in, stream.total_out })
      assert.equal(z.adler32(1, vm:array("ubyte", text), #text), stream.adler)
      assert.equal(OK, z.deflateEnd(stream))
      assert.is_true(#packed > CHUNK and #packed < #text / 2)
      assert.equal(text, inflate_bytes(packed))
      assert.equal("incorrect header check", inflate_bytes("junk" .. packed))
    end)

    it("SQLite prepares, binds, steps and calls a function written in Lua", function()
      local OK, ROW, DONE, UTF8, TRANSIENT = 0, 100, 101, 1, albedo.pointer(-1)
      local sql = import_all(vm, "sqlite3", "sqlite3_", {
        "int sqlite3_open(String, ref pointer)",
        "int sqlite3_close(pointer)",
        "String sqlite3_errmsg(pointer)",
        "int sqlite3_prepare_v2(pointer, String, int, ref pointer, pointer)",
        "int sqlite3_bind_int64(pointer, int, long)",
        "int sqlite3_bind_text(pointer, int, String, int, pointer)",
        "int sqlite3_step(pointer)",
        "int sqlite3_reset(pointer)",
        "int sqlite3_finalize(pointer)",
        "String sqlite3_column_text(pointer, int)",
        "int sqlite3_create_function(pointer, String, int, int, pointer, pointer, pointer, pointer)",
        "String sqlite3_value_text(pointer)",
        "long sqlite3_value_int64(pointer)",
        "void sqlite3_result_text(pointer, String, int, pointer)",
      })
      local opened, db = sql.open(":memory:", nil)
      assert.equal(OK, opened)
      local function prepare_statement(text)
        local status, statement = sql.prepare_v2(db, text, -1, nil, nil)
        assert.equal(OK, status, sql.errmsg(db))
        return statement
      end

      local create = prepare_statement "create table words (word text, times integer)"
      assert.equal(DONE, sql.step(create))
      local insert = prepare_statement "insert into words values (?, ?)"
      for times, word in ipairs { "één", "two", "bad" } do
        assert.same({ OK, OK }, { sql.bind_text(insert, 1, word, -1, TRANSIENT), sql.bind_int64(insert, 2, times) })
        assert.same({ DONE, OK }, { sql.step(insert), sql.reset(insert) })
      end

      local repeated = native.create_callback(vm, "void f(pointer, int, pointer)", function(context, _, values)
        local word = sql.value_text(albedo.peek(values, "pointer", 0))
        if word == "bad" then error("a bad word", 0) end
        native.move_all_objects(vm)
        sql.result_text(context, word:rep(sql.value_int64(albedo.peek(values, "pointer", 1))), -1, TRANSIENT)
      end)
      assert.equal(OK, sql.create_function(db, "repeated", 2, UTF8, nil, repeated, nil, nil))
      local query = prepare_statement "select repeated(word, times) from words"
      assert.same({ ROW, "één" }, { sql.step(query), sql.column_text(query, 0) })
      assert.same({ ROW, "twotwo" }, { sql.step(query), sql.column_text(query, 0) })
      vm:on("callback_error", function() end)
      assert.same({ false, "a bad word" }, { pcall(sql.step, query) })
      assert.equal(DONE, sql.step(query))

      assert.same({ 1 }, { sql.prepare_v2(db, "select nonsense", -1, nil, nil) })
      assert.equal("no such column: nonsense", sql.errmsg(db))
      assert.same(
        { OK, OK, OK, OK },
        { sql.finalize(create), sql.finalize(insert), sql.finalize(query), sql.close(db) }
      )
      repeated:close()
    end)
  end)
end)
