package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// filesEndingIn reads the project's files with a suffix, by path.
func filesEndingIn(t *testing.T, suffix string) map[string]string {
	files := map[string]string{}
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, suffix) {
			return err
		}
		content, err := os.ReadFile(path)
		files[filepath.ToSlash(path)] = string(content)
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("%d files end in %s: %v", len(files), suffix, err)
	}
	return files
}

func allTests(t *testing.T) string {
	var tests strings.Builder
	for _, text := range filesEndingIn(t, "_test.go") {
		tests.WriteString(text)
	}
	return tests.String()
}

func TestOnlyPagesForDevelopersNameTestsAndRules(t *testing.T) {
	tests := allTests(t)
	for path, page := range filesEndingIn(t, ".md") {
		for _, name := range regexp.MustCompile(`\b((Test|Benchmark)[A-Z]\w+|[SWABR][1-8])\b`).FindAllStringSubmatch(page, -1) {
			if !strings.HasPrefix(path, "docs/development/") {
				t.Errorf("%s is not for developers, and names %s", path, name[0])
			} else if name[2] != "" && !strings.Contains(tests, "func "+name[0]+"(") {
				t.Errorf("%s names %s, which does not exist", path, name[0])
			}
		}
	}
}

// cannotHappen is how the page shows a fault that a kind of deployment cannot have.
const cannotHappen = "–"

// shownBy names the test that shows each cell of docs/operations/faults.md: embedded, a database alone, and with etcd.
var shownBy = map[string][3]string{
	"A node is killed": {
		"TestAKilledEmbeddedNodeLeavesAGap", "TestTheShopSellsWhileNodesAreKilled", "TestTroubleOnOneNodeCostsCallersOfNginxNothing",
	},
	"The database is down, or its disk is full": {"TestTheEmbeddedStoreCannotBeWritten", "TestAloneIDsFlowFromMemoryWhileTheDatabaseIsDown", "TestMySQLGoesAway"},
	"etcd is down": {cannotHappen, cannotHappen, "TestEtcdGoesAway"},
	"The database crashes": {
		cannotHappen, "TestAloneARestartNeedsNothing TestAloneACrashThatLosesCommitsRepeatsNothing", "TestByDefaultACrashThatLosesCommitsRepeatsNothing",
	},
	"It fails over, even to a replica that lagged": {
		cannotHappen, "TestAloneAFailoverHealsOrIsEstimated", "TestByDefaultAFailoverToALaggingReplicaRepeatsNothing",
	},
	"It fails over, and a node dies with it": {
		cannotHappen, "TestAloneAFailoverHealsOrIsEstimated", "TestByDefaultAFailoverToALaggingReplicaRepeatsNothing",
	},
	"It is restored while nodes run": {
		"TestByDefaultRestoringTheEmbeddedStoreRepeatsNothing",
		"TestAloneADumpUnderRunningNodesHeals TestANodeThatCameAndWentIsNotForgotten",
		"TestByDefaultARestoreRepeatsNothing",
	},
	"It is restored while no node runs": {
		"TestByDefaultRestoringTheEmbeddedStoreRepeatsNothing", "TestAloneWithNoSurvivorItIsUnverified", "TestByDefaultARestoreRepeatsNothing",
	},
	"It is empty when a node starts": {
		"TestAWitnessTakesNoOtherDatabase", "TestAloneAnEmptyDatabaseLooksNew", "TestAnEmptyOrAnotherDatabaseIsRefusedBesideTheWitness",
	},
	"The witness is lost": {
		"TestAnEmbeddedStoreWhoseWitnessIsMissingOrCopiedNeedsARecovery", cannotHappen, "TestEtcdIsWipedUnderRunningNodes TestRunbook",
	},
	"All disks go back to a snapshot": { // these put back files and dumps; none takes a snapshot of a disk
		"TestAnEmbeddedStoreWhoseWitnessIsMissingOrCopiedNeedsARecovery TestARecoveryCoversASnapshotOfTheEmbeddedStoresDisk", "TestRunbook", "TestRunbook",
	},
	"A copy is started, as for staging": {
		"TestACopyOfTheEmbeddedStoreIsCloned", "TestACloneSharesNothingWithItsOriginal", "TestACloneSharesNothingWithItsOriginal",
	},
	"A node's clock is wrong": {
		"TestTheClockIsSetBackWhileTheNodeIsDown", "TestTheClockIsSetBackWhileTheNodeIsDown", "TestTheClockIsSetBackWhileTheNodeIsDown",
	},
}

func TestEachCellOfWhatSurvivesWhatHasATest(t *testing.T) {
	tests := allTests(t)
	page := filesEndingIn(t, ".md")["docs/operations/faults.md"]
	_, table, _ := strings.Cut(page, "---|\n")
	rows := regexp.MustCompile(`(?m)^\| (.*) \|$`).FindAllStringSubmatch(table, -1)
	if len(rows) != len(shownBy) {
		t.Errorf("the page has %d faults, and %d have tests", len(rows), len(shownBy))
	}
	for _, row := range rows {
		cells := strings.Split(row[1], " | ")
		fault := cells[0]
		for i, names := range shownBy[fault] {
			if names == "" || (names == cannotHappen) != (cells[i+1] == cannotHappen) {
				t.Errorf("%q says %q, and its test is %q", fault, cells[i+1], names)
			}
			for name := range strings.FieldsSeq(names) {
				if name != cannotHappen && !strings.Contains(tests, "func "+name+"(") {
					t.Errorf("%q names %s, which does not exist", fault, name)
				}
			}
		}
	}
}

// hasHeading makes anchors as GitHub does.
func hasHeading(page, anchor string) bool {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		words := regexp.MustCompile(`[^\pL\d _-]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		if strings.ReplaceAll(words, " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	pages := filesEndingIn(t, ".md")
	for path, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^)#:]*)#?([^):]*)\)`).FindAllStringSubmatch(page, -1) {
			target := path
			if link[1] != "" {
				target = filepath.ToSlash(filepath.Join(filepath.Dir(path), link[1]))
			}
			if _, err := os.Stat(target); err != nil || (link[2] != "" && !hasHeading(pages[target], link[2])) {
				t.Errorf("%s has the broken link %s", path, link[0])
			}
		}
		if strings.HasPrefix(path, "docs/") && !strings.Contains(pages["README.md"], "("+path+")") {
			t.Errorf("README.md does not list %s", path)
		}
	}
}

func TestMessagesNameOnlyPagesThatExist(t *testing.T) {
	for _, suffix := range []string{".go", ".js"} {
		for path, text := range filesEndingIn(t, suffix) {
			for _, page := range regexp.MustCompile(`docs/[\w/-]+\.md`).FindAllString(text, -1) {
				if _, err := os.Stat(page); err != nil {
					t.Errorf("%s names %s", path, page)
				}
			}
		}
	}
}
