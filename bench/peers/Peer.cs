// .NET's variant: `Peer workload [size [depth]]`. A loader is a collectible AssemblyLoadContext.
using System.Diagnostics;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;

public class Eight {
  public int x = 1, y;
  public int m0(int from) => from + x;
  public int m1(int from) => from + x;
  public int m2(int from) => from + x;
  public int m3(int from) => from + x;
  public int m4(int from) => from + x;
  public int m5(int from) => from + x;
  public int m6(int from) => from + x;
  public int m7(int from) => from + x;
}

class Node { public Node left, right; }
sealed class WideNode : Node { public int i = 0, j = 0; }

static class Peer {
  // A workload sets this when only part of it is to be timed.
  static double seconds;
  static byte[] smallBytes;
  static readonly List<AssemblyLoadContext> contexts = [];

  static double GetSeconds() => (double)Stopwatch.GetTimestamp() / Stopwatch.Frequency;

  static T RunTimed<T>(Func<T> part) {
    double start = GetSeconds();
    T result = part();
    seconds = GetSeconds() - start;
    return result;
  }

  // An assembly of one class, with two fields, a constructor and `int step(int from) => from + 1`.
  static byte[] BuildSmallAssembly() {
    var assembly = new PersistedAssemblyBuilder(new AssemblyName("Small"), typeof(object).Assembly);
    var type = assembly.DefineDynamicModule("Small").DefineType("Small", TypeAttributes.Public);
    type.DefineField("x", typeof(int), FieldAttributes.Public);
    type.DefineField("y", typeof(int), FieldAttributes.Public);
    var code = type.DefineMethod("step", MethodAttributes.Public, typeof(int), [typeof(int)]).GetILGenerator();
    foreach (var op in new[] { OpCodes.Ldarg_1, OpCodes.Ldc_I4_1, OpCodes.Add, OpCodes.Ret }) code.Emit(op);
    type.CreateType();
    var stream = new MemoryStream();
    assembly.Save(stream);
    return stream.ToArray();
  }

  static AssemblyLoadContext CreateContext() {
    contexts.Add(new AssemblyLoadContext(null, isCollectible: true));
    return contexts[^1];
  }

  static Type[] DefineAll(int count) {
    var types = new Type[count];
    for (int i = 0; i < count; i++)
      types[i] = CreateContext().LoadFromStream(new MemoryStream(smallBytes)).GetType("Small");
    return types;
  }

  [MethodImpl(MethodImplOptions.NoInlining)]
  static WeakReference[] DropContexts() {
    contexts.ForEach(context => context.Unload());
    var dropped = contexts.Select(context => new WeakReference(context, true)).ToArray();
    contexts.Clear();
    return dropped;
  }

  // Unloading takes several collections, with finalizers between them. Returns how many contexts were unloaded.
  static long UnloadContexts(WeakReference[] dropped) {
    for (int round = 0; round < 10 && dropped.Any(context => context.IsAlive); round++) {
      GC.Collect();
      GC.WaitForPendingFinalizers();
    }
    return dropped.Count(context => !context.IsAlive);
  }

  static Node BuildBareTree(int depth) {
    if (depth == 0) return new Node();
    Node left = BuildBareTree(depth - 1), right = BuildBareTree(depth - 1);
    return new Node { left = left, right = right };
  }

  static Node BuildWideTree(int depth) {
    if (depth == 0) return new WideNode();
    Node left = BuildWideTree(depth - 1), right = BuildWideTree(depth - 1);
    return new WideNode { left = left, right = right };
  }

  static Node PopulateTree(Node node, int depth) {
    if (depth == 0) return node;
    node.left = new WideNode();
    node.right = new WideNode();
    PopulateTree(node.left, depth - 1);
    PopulateTree(node.right, depth - 1);
    return node;
  }

  static long CountNodes(Node node) => node.left == null ? 1 : 1 + CountNodes(node.left) + CountNodes(node.right);
  static int GetTreeNodeCount(int depth) => (2 << depth) - 1;

  // In a frame of its own, so that no stale register keeps the tree.
  [MethodImpl(MethodImplOptions.NoInlining)]
  static long BuildAndCount(Func<int, Node> build, int depth) => CountNodes(build(depth));

  static long RunBinaryTrees(int maxDepth) {
    long nodes = BuildAndCount(BuildBareTree, maxDepth + 1);
    Node longLived = BuildBareTree(maxDepth);
    for (int depth = 4; depth <= maxDepth; depth += 2)
      for (int i = 1 << (maxDepth - depth + 4); i > 0; i--) nodes += BuildAndCount(BuildBareTree, depth);
    return nodes + CountNodes(longLived);
  }

  static long RunGcBench() {
    long nodes = BuildAndCount(BuildWideTree, 18);
    Node longLived = PopulateTree(new WideNode(), 16);
    var array = new double[500000];
    for (int i = 0; i < array.Length / 2; i++) array[i] = i;
    for (int depth = 4; depth <= 16; depth += 2)
      foreach (var build in new Func<int, Node>[] { BuildWideTree, levels => PopulateTree(new WideNode(), levels) }) {
        for (int i = 2 * GetTreeNodeCount(18) / GetTreeNodeCount(depth); i > 1; i--) build(depth);
        nodes += BuildAndCount(build, depth);
      }
    return array[1000] == 1000 ? nodes + CountNodes(longLived) : -1;
  }

  // Loops take their receivers from arrays in rotation, so that the compiler cannot hoist the workload out.
  static Func<int, long> PrepareWorkload(string workload, int size, int depth) {
    var objects = Enumerable.Range(0, 8).Select(_ => (object)new Eight()).ToArray();
    switch (workload) {
      case "invoke":
        // MethodInvoker avoids the argument array that MethodInfo.Invoke needs.
        var invokers = Enumerable.Range(0, 8).Select(i => MethodInvoker.Create(typeof(Eight).GetMethod("m" + i))).ToArray();
        return count => {
          long sum = 0;
          object target = objects[0];
          for (int i = 0; i < count; i++) sum += (int)invokers[i & 7].Invoke(target, i) - i;
          return sum;
        };
      case "get_method":
        Type leaf = Type.GetType($"Shapes+C{size}_{depth}", true);
        var names = Enumerable.Range(0, size).Select(i => string.Intern("m0_" + i)).ToArray();
        Type[] parameters = [typeof(int)];
        return count => {
          long found = 0;
          for (int i = 0, next = 0; i < count; i++, next = next + 1 == size ? 0 : next + 1)
            if (leaf.GetMethod(names[next], parameters) is not null) found++;
          return found;
        };
      case "field_get":
        FieldInfo field = typeof(Eight).GetField("x");
        return count => {
          long sum = 0;
          for (int i = 0; i < count; i++) sum += (int)field.GetValue(objects[i & 7]);
          return sum;
        };
      case "inflate":
        // The first call is interpreted, and the second emits a stub.
        return count => {
          var calls = DefineAll(count).Select(type => (method: type.GetMethod("step"), target: Activator.CreateInstance(type))).ToArray();
          object[] zero = [0];
          foreach (var (method, target) in calls) method.Invoke(target, zero);
          return RunTimed(() => calls.Sum(call => (int)call.method.Invoke(call.target, zero)));
        };
      case "load":
        AssemblyName existing = typeof(Eight).Assembly.GetName();
        return count => RunTimed(() => Enumerable.Range(0, count).Count(_ =>
          CreateContext().LoadFromAssemblyName(existing).GetType("Eight") == typeof(Eight)));
      case "define":
        return count => RunTimed(() => DefineAll(count)).Count(type => type.Name == "Small");
      case "unload":
        return count => {
          RunTimed(() => DefineAll(count).Length);
          var dropped = DropContexts();
          return RunTimed(() => UnloadContexts(dropped));
        };
      case "copy":
        return _ => {
          GC.Collect();
          Node tree = BuildBareTree(size);
          double start = GetSeconds();
          GC.Collect(0, GCCollectionMode.Forced, blocking: true, compacting: true);
          seconds = GetSeconds() - start;
          return CountNodes(tree);
        };
      case "binary_trees": return _ => RunBinaryTrees(size);
      case "gcbench": return _ => RunGcBench();
      default: throw new ArgumentException("no workload named " + workload);
    }
  }

  static void Main(string[] args) {
    AppContext.SetSwitch("Switch.System.Reflection.ForceInterpretedInvoke", Environment.GetEnvironmentVariable("PEER_GENERIC") == "1");
    smallBytes = BuildSmallAssembly();
    var workload = PrepareWorkload(args[0], args.Length > 1 ? int.Parse(args[1]) : 0, args.Length > 2 ? int.Parse(args[2]) : 0);
    Console.WriteLine("ready");
    while (Console.ReadLine() is string line) {
      int count = int.Parse(line);
      UnloadContexts(DropContexts());
      seconds = 0;
      TimeSpan paused = GC.GetTotalPauseDuration();
      long bytes = GC.GetAllocatedBytesForCurrentThread();
      double start = GetSeconds();
      long result = workload(count);
      if (seconds == 0) seconds = GetSeconds() - start;
      bytes = GC.GetAllocatedBytesForCurrentThread() - bytes;
      Console.WriteLine($"result={result} seconds={seconds} collecting={(GC.GetTotalPauseDuration() - paused).TotalSeconds} bytes={bytes}");
    }
  }
}
