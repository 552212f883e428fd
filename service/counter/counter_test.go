package counter_test

import (
	"testing"

	"github.com/idmint/idmint/test/transcript"
)

func TestTranscripts(t *testing.T) { transcript.Play(t, false) }
