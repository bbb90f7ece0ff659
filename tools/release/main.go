// Command release builds Keyward's image, archives, chart and bills of materials, and pushes the image.
// It needs only Go. The targets in release.mk call it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
)

var errUsage = errors.New("usage: release [flags] image | archives | bundle IMAGE | push IMAGE, where IMAGE is REGISTRY/REPOSITORY:TAG")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, log io.Writer) error {
	b := builder{log: log}
	flags := flag.NewFlagSet("release", flag.ExitOnError)
	flags.StringVar(&b.source, "source", ".", "the root of Keyward's module")
	flags.StringVar(&b.version, "version", "devel", "the version to stamp")
	flags.BoolVar(&b.trimPath, "trimpath", false, "leave this machine's paths out of the program, so that another can reproduce it")
	out := flags.String("out", "dist", "the directory whose image/, archives/ or release/ is replaced")
	chart := flags.String("chart", "deploy/chart", "the chart that a bundle has")
	native := flags.Bool("native", false, "build the image only for this machine's architecture")
	if err := flags.Parse(args); err != nil {
		return err
	}
	imageDir, archivesDir := filepath.Join(*out, "image"), filepath.Join(*out, "archives")

	switch command, operands := flags.Arg(0), flags.NArg()-1; {
	case command == "image" && operands == 0 && *native:
		return writeImage(ctx, b, []platform{{"linux", runtime.GOARCH}}, imageDir)
	case command == "image" && operands == 0:
		return writeImage(ctx, b, imagePlatforms, imageDir)
	case command == "archives" && operands == 0:
		return writeArchives(ctx, b, archivePlatforms, archivesDir)
	case command == "bundle" && operands == 1:
		return writeBundle(ctx, b, places{target: flags.Arg(1), chartDir: *chart, imageDir: imageDir, filesDir: filepath.Join(*out, "release")})
	case command == "push" && operands == 1:
		return push(ctx, imageDir, flags.Arg(1), log)
	}
	return errUsage
}
