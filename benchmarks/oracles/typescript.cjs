// node typescript.cjs FOLDER: the symbols and calls that the TypeScript compiler finds, as JSON.
const path = require("path");
const ts = require("typescript");

const root = path.resolve(process.argv[2]);
const files = ts.sys.readDirectory(root, [".ts", ".tsx", ".js", ".mjs", ".cjs"], ["**/node_modules"]);
const options = { allowJs: true, checkJs: true, types: [], target: "es2020", module: "commonjs" };
const program = ts.createProgram(files, ts.convertCompilerOptionsFromJson(options, root).options);
const checker = program.getTypeChecker();
const isFunction = (n) => ts.isFunctionExpression(n) || ts.isArrowFunction(n);
const isValue = (n) => isFunction(n) || ts.isClassExpression(n);
const isType = (n) =>
  ts.isClassDeclaration(n) || ts.isInterfaceDeclaration(n) || ts.isEnumDeclaration(n) ||
  ts.isTypeAliasDeclaration(n);

// A function or class is a symbol if it is declared with a body, has a name, or is given one.
function isSymbol(node) {
  if (isValue(node)) {
    const holder = ts.walkUpParenthesizedExpressions(node.parent);
    return Boolean(ts.getNameOfDeclaration(node) || holder.initializer || ts.isExportAssignment(holder));
  }
  return isType(node) || (ts.isFunctionLike(node) && Boolean(node.body));
}

function place(node) {
  const file = node.getSourceFile();
  const start = isValue(node) ? node.getStart() : (node.name || node).getStart();
  return [path.relative(root, file.fileName), file.getLineAndCharacterOfPosition(start).line + 1];
}

function targets(call) {
  let callee = call.expression;
  if (["call", "apply"].includes(callee.name?.text)) {
    if (checker.getTypeAtLocation(callee.expression).getCallSignatures().length) callee = callee.expression;
  }
  let symbol = checker.getSymbolAtLocation(callee);
  if (symbol && symbol.flags & ts.SymbolFlags.Alias) symbol = checker.getAliasedSymbol(symbol);
  const own = checker.getTypeAtLocation(callee).symbol;
  const found = [symbol, own].flatMap((each) => each?.declarations || []);
  const callable = (n) =>
    ts.isClassLike(n) || (isSymbol(n) && !isType(n)) || ts.isMethodSignature(n) || ts.isMethodDeclaration(n);
  return found.filter((n) => callable(n) && files.includes(n.getSourceFile().fileName));
}

const symbols = [];
const calls = [];
function visit(node) {
  if (isSymbol(node)) symbols.push(place(node));
  if (ts.isCallExpression(node) || ts.isNewExpression(node)) {
    const callee = node.expression;
    const found = targets(node);
    const implemented = found.filter(isSymbol);
    const chosen = implemented.length ? implemented.slice(0, 1) : found.slice(-1);
    const made = checker.getResolvedSignature(node)?.declaration;
    if (chosen.length && made && ts.isConstructorDeclaration(made)) {
      const body = made.parent.members.find((n) => ts.isConstructorDeclaration(n) && n.body);
      if (callee.kind === ts.SyntaxKind.SuperKeyword) chosen.pop();
      if (body) chosen.push(body);
    }
    for (const target of chosen) calls.push([...place(callee), ...place(target)]);
  }
  ts.forEachChild(node, visit);
}
for (const file of files) visit(program.getSourceFile(file));
console.log(JSON.stringify({ symbols, calls }));
