package cli

import (
	"io"
	"os"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/term"

	"github.com/idmint/idmint/conf"
)

func newLogger(cfg *conf.Config, to io.Writer) *zap.Logger {
	format := zap.NewProductionEncoderConfig()
	format.TimeKey, format.EncodeTime, format.EncodeDuration = "time", zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	encoder := zapcore.NewJSONEncoder(format)
	if cfg.Log.Format == "console" || (cfg.Log.Format == "auto" && isTerminal(to)) {
		format.EncodeTime, format.EncodeLevel, format.ConsoleSeparator = zapcore.TimeEncoderOfLayout("15:04:05.000"), zapcore.CapitalLevelEncoder, " "
		encoder = zapcore.NewConsoleEncoder(format)
	}
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(to)), cfg.Log.Level))
}

func isTerminal[T any](stream T) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
