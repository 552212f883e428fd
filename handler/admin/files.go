package admin

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"mime"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"
	"go.uber.org/zap"

	"github.com/idmint/idmint/handler/sheet"
	"github.com/idmint/idmint/handler/transport"
	"github.com/idmint/idmint/service"
	"github.com/idmint/idmint/service/access"
	"github.com/idmint/idmint/service/admin"
	"github.com/idmint/idmint/service/biz"
)

// ImportReport is the answer to an import.
type ImportReport struct {
	DryRun    bool           `json:"dry_run"`
	Rows      int            `json:"rows"`
	Created   int            `json:"created"`
	Updated   int            `json:"updated"`
	Unchanged int            `json:"unchanged"`
	Kept      int            `json:"kept"`
	Skipping  int            `json:"skipping"`
	Stopping  int            `json:"stopping"`
	Notes     []string       `json:"notes"`
	Changes   []admin.Change `json:"changes"`
	Preview   string         `json:"preview,omitempty"` // only of a dry run
}

// ImportEvent is one line of the answer to an import with progress=true. The last has a report or a problem.
type ImportEvent struct {
	Phase   string             `json:"phase,omitempty"`
	Done    int                `json:"done,omitempty"`
	Total   int                `json:"total,omitempty"`
	Report  *ImportReport      `json:"report,omitempty"`
	Problem *transport.Problem `json:"problem,omitempty"`
}

func (a *routes) importBizs(c *gin.Context) error {
	var dryRun, stream bool
	var preview string
	if err := parseOptions(c, options{"dry_run": flag(&dryRun), "progress": flag(&stream), "preview": verbatim(&preview)}); err != nil {
		return err
	}
	if _, given := c.GetQuery("preview"); given && (dryRun || preview == "") {
		return service.Invalid("preview takes the one that a dry run has answered, and is for the import itself")
	}
	raw, err := transport.ReadBytes(transport.OnGin(c), sheet.MaxBytes)
	if err != nil {
		return err
	}
	rows, notes, err := sheet.Read(raw, namedEncoding(c.GetHeader("Content-Type")))
	for _, row := range rows {
		if err := a.reach(c, row.Code); err != nil {
			return service.Fail(service.ErrForbidden, "nothing was imported; line %d: %s", row.Line, service.Detail(err))
		}
	}
	if err != nil {
		return a.withOtherErrors(c, rows, err)
	}
	tell := func(ImportEvent) {}
	if stream {
		c.Header("Content-Type", "application/x-ndjson")
		c.Header("X-Accel-Buffering", "no")
		tell = func(event ImportEvent) {
			_ = json.NewEncoder(c.Writer).Encode(event)
			c.Writer.Flush()
		}
	}
	progress := func(phase string, done, total int) { tell(ImportEvent{Phase: phase, Done: done, Total: total}) }
	var done admin.Report
	if preview == "" {
		done, err = a.Admin.Import(c.Request.Context(), rows, dryRun, progress)
	} else {
		done, err = a.Admin.ImportAsPreviewed(c.Request.Context(), rows, preview, progress)
	}
	report := ImportReport{
		DryRun: dryRun, Rows: len(rows), Created: done.Created, Updated: done.Updated, Unchanged: done.Unchanged, Kept: done.Kept,
		Skipping: done.Skipping, Stopping: done.Stopping,
		Notes: append(append([]string{}, notes...), done.Notes...), Changes: append([]admin.Change{}, done.Changes...),
	}
	if dryRun {
		report.Preview = done.Preview
	}
	switch {
	case err != nil && c.Writer.Written():
		tell(ImportEvent{Problem: new(transport.ToProblem(err))})
		return transport.Answered(err)
	case err != nil:
	case stream:
		tell(ImportEvent{Report: &report})
	default:
		c.JSON(http.StatusOK, report)
	}
	return err
}

// namedEncoding is the charset of a Content-Type, unless it is one that HTTP clients add by themselves,
// whatever the file holds. Any bytes are valid ISO-8859-1, so to believe that would garble text unnoticed.
func namedEncoding(contentType string) string {
	_, parameters, _ := mime.ParseMediaType(contentType) // a missing or malformed header names nothing
	charset := strings.ToLower(parameters["charset"])
	switch charset {
	case "utf-8", "iso-8859-1", "us-ascii":
		return ""
	}
	return charset
}

// withOtherErrors adds to the errors in a file's form those in what its rows say, so that one round finds all.
func (a *routes) withOtherErrors(c *gin.Context, rows []biz.Row, malformed error) error {
	all, byLine := errors.AsType[biz.LineErrors](malformed)
	if !byLine || len(rows) == 0 {
		return malformed
	}
	_, err := a.Admin.Import(c.Request.Context(), rows, true, func(string, int, int) {})
	more, _ := errors.AsType[biz.LineErrors](err)
	for _, e := range more {
		all.Add(e.Line, e.Detail)
	}
	return all.Err()
}

func (a *routes) exportBizs(c *gin.Context) error {
	var asJSON, secrets, lostStripes bool
	if err := parseOptions(c, options{"format": either(&asJSON, "csv", "json"), "secrets": flag(&secrets), "lost_stripes": flag(&lostStripes)}); err != nil {
		return err
	}
	if err := caller(c).Needs(access.Editor, "an export with secrets"); secrets && err != nil {
		return err
	}
	if err := a.Guard.Readable(c.Request.Context()); err != nil { // and so has joined its deployment
		return err
	}
	transport.AllowTime(c.Request)
	out := bufio.NewWriterSize(c.Writer, 64<<10)
	w := sheet.NewWriter(out, a.Guard.Deployment(), asJSON, secrets)
	c.Header("Content-Type", w.ContentType)
	c.Header("Content-Disposition", `attachment; filename="bizs.`+w.Extension+`"`)
	if secrets {
		a.Log.Info("bizs exported with their secrets", zap.String("actor", caller(c).Name))
	}
	err := a.Admin.Export(c.Request.Context(), caller(c).Prefix, lostStripes, w.Biz, w.Period)
	switch {
	case err == nil:
		_ = cmp.Or(w.End(), out.Flush()) // the caller has gone
	case c.Writer.Written():
		panic(http.ErrAbortHandler) // which cuts the connection, so that half a file does not pass for a whole one
	default:
		c.Header("Content-Disposition", "")
	}
	return err
}
