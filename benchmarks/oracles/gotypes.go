// go run gotypes.go FOLDER: the symbols and calls that Go's own type checker finds, as JSON.
package main

import (
	"encoding/json"
	"go/ast"
	"go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

var (
	set            = token.NewFileSet()
	root           string
	symbols, calls [][]any
)

func place(at token.Pos) []any {
	where := set.Position(at)
	name, _ := filepath.Rel(root, where.Filename)
	return []any{name, where.Line}
}

func calleeName(callee ast.Expr) *ast.Ident {
	switch each := ast.Unparen(callee).(type) {
	case *ast.Ident:
		return each
	case *ast.SelectorExpr:
		return each.Sel
	case *ast.IndexExpr:
		return calleeName(each.X)
	}
	return nil
}

func note(node ast.Node, info *types.Info) bool {
	switch each := node.(type) {
	case *ast.FuncDecl:
		symbols = append(symbols, place(each.Name.Pos()))
	case *ast.TypeSpec:
		symbols = append(symbols, place(each.Name.Pos()))
	case *ast.CallExpr:
		switch target := info.Uses[calleeName(each.Fun)].(type) {
		case *types.Func, *types.TypeName:
			if strings.HasPrefix(set.Position(target.Pos()).Filename, root+"/") {
				calls = append(calls, append(place(each.Lparen), place(target.Pos())...))
			}
		}
	}
	return true
}

func main() {
	root, _ = filepath.EvalSymlinks(os.Args[1])
	config := types.Config{
		Importer: importer.ForCompiler(set, "source", nil),
		Error:    func(error) {},
	}
	filepath.WalkDir(root, func(folder string, entry fs.DirEntry, _ error) error {
		found, err := build.ImportDir(folder, 0)
		if !entry.IsDir() || err != nil || strings.Contains(folder, "testdata") {
			return nil
		}
		var files []*ast.File
		for _, name := range found.GoFiles {
			file, _ := parser.ParseFile(set, filepath.Join(folder, name), nil, 0)
			files = append(files, file)
		}
		info := &types.Info{Uses: map[*ast.Ident]types.Object{}}
		config.Check(folder, set, files, info)
		for _, file := range files {
			ast.Inspect(file, func(node ast.Node) bool { return note(node, info) })
		}
		return nil
	})
	json.NewEncoder(os.Stdout).Encode(map[string]any{"symbols": symbols, "calls": calls})
}
