-- HotSpot's and the JDK's names for what Albedo models, so that `help` finds the counterpart of each.

---@class albedo.HotSpotTerm
---@field names string the spellings, separated by spaces, without `-XX:`, `-D` or a value
---@field topics string[] help pages
---@field text string

---@type albedo.HotSpotTerm[]
-- stylua: ignore
local TERMS = {
  { names = "Xmx Xms MaxHeapSize InitialHeapSize", topics = { "heap" },
    text = "The heap has a fixed limit, as with equal `-Xms` and `-Xmx`." },
  { names = "Xmn NewSize MaxNewSize NewRatio", topics = { "young" },
    text = "The young generation has a fixed size." },
  { names = "SurvivorRatio TargetSurvivorRatio", topics = { "survivor_ratio", "tenuring_threshold" },
    text = "Eden and two survivor spaces. The target occupancy of a survivor space is always 50%." },
  { names = "MaxTenuringThreshold InitialTenuringThreshold AlwaysTenure PrintTenuringDistribution",
    topics = { "tenuring_threshold" },
    text = "The age at which a scavenge promotes an object. It adapts as in HotSpot." },
  { names = "ParallelGCThreads ParNew DefNew PSYoungGen ParOldGen Tenured UseSerialGC UseParNewGC UseParallelGC",
    topics = { "gc_threads", "profile" },
    text = "One worker is the Serial collector. More are ParNew, or in the log of JDK 17 and 25, PSYoungGen." },
  { names = "CMS UseConcMarkSweepGC G1 UseG1GC ZGC UseZGC Shenandoah", topics = { "gc_threads", "profile" },
    text = "No concurrent collector is modelled: every collection stops the world." },
  { names = "MetaspaceSize PermSize PermGen Metadata_GC_Threshold", topics = { "metaspace", "profile" },
    text = "The committed size of class metadata that starts the first full collection for it." },
  { names = "MaxMetaspaceSize MaxPermSize CompressedClassSpaceSize", topics = { "max_metaspace" },
    text = "The limit of class metadata. The compressed class space has no limit of its own here." },
  { names = "MinMetaspaceFreeRatio MaxMetaspaceFreeRatio",
    topics = { "min_metaspace_free_ratio", "max_metaspace_free_ratio" },
    text = "How a full collection moves the threshold of metaspace." },
  { names = "SystemDictionary SystemDictionary_OOPS_DO PredictedLoadedClassCount",
    topics = { "vm:dictionary", "dictionary_buckets", "root_scan", "record_initiating" },
    text = "The table from an initiating loader and a name to a class. Albedo calls it the dictionary." },
  { names = "ClassLoaderData ClassLoaderDataGraph CLD CLDG clstats VM.classloader_stats VM.classloaders",
    topics = { "vm:loaders", "root_scan" },
    text = "The list of all loaders, which each young collection of JDK 8 and later visits." },
  { names = "ClassUnloading CMSClassUnloadingEnabled Xnoclassgc", topics = { "class_unloading" },
    text = "Whether dead loaders and their classes are freed." },
  { names = "StringTable StringTableSize String.intern VM.stringtable", topics = { "vm:intern" },
    text = "The table of interned strings. A young collection frees its strings only after JDK 8." },
  { names = "SoftRefLRUPolicyMSPerMB SoftReference", topics = { "soft_ref_ms_per_mb", "vm:soft" },
    text = "How long an unused soft reference lasts." },
  { names = "ReflectionData noCaches", topics = { "method_cache", "soft_ref_ms_per_mb" },
    text = "A class's softly held cache of members, which holds their accessors." },
  { names = "inflationThreshold noInflation DelegatingClassLoader MethodAccessor NativeMethodAccessorImpl"
      .. " DelegatingMethodAccessorImpl GeneratedMethodAccessor GeneratedConstructorAccessor",
    topics = { "inflation_threshold", "method:accessor", "vm:accessors" },
    text = "Up to JDK 17, reflective calls past a threshold go through a generated class in its own loader." },
  { names = "TypeProfileWidth", topics = { "reflection_profile" },
    text = "The two receivers that a call's type profile holds before the call is megamorphic." },
  { names = "IntegerCache Integer.valueOf AutoBoxCacheMax", topics = { "profile", "vm:box" },
    text = "Under a profile, the boxes from -128 to 127 are shared." },
  { names = "CompileThreshold Xint", topics = { "compile_threshold" },
    text = "When a body is compiled." },
  { names = "PrintCompilation PrintInlining", topics = { "vm:list_compilations" },
    text = "What was compiled and inlined." },
  { names = "PrintGC PrintGCDetails PrintGCDateStamps PrintGCTimeStamps Xloggc Xlog",
    topics = { "gc_log", "gc_log_format" },
    text = "A record of each collection." },
  { names = "TraceClassLoading TraceClassUnloading", topics = { "vm:on" },
    text = "The events `load` and `unload`." },
  { names = "System.gc GC.run", topics = { "vm:collect" },
    text = "An explicit full collection." },
  { names = "jmap GC.class_histogram", topics = { "vm:histogram", "vm:why" },
    text = "What is in the heap, and what retains it." },
  { names = "jstat", topics = { "vm:stats", "vm:events" },
    text = "The collector's counters." },
}

---Reduces a flag as it is written on a command line, such as `-XX:MetaspaceSize=8m` or `-Xmx2g`, to its lowercase name.
---@param text string
---@return string
local function normalize_term(text)
  local name = text:gsub("^%s*%-XX:[+-]?", ""):gsub("^%-D", ""):gsub("^%-", ""):gsub("^sun%.reflect%.", "")
  return ((name:match "^(Xm[xsn])%d" or name:match "^[^=:(]*"):lower():gsub("%s+", "_"))
end

local terms_by_name = {}
for _, term in ipairs(TERMS) do
  for name in term.names:gmatch "%S+" do
    terms_by_name[name:lower()] = term
  end
end

return {
  list = TERMS,
  ---@param text string
  ---@return albedo.HotSpotTerm?
  find_term = function(text) return terms_by_name[normalize_term(text)] end,
}
