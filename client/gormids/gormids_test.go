package gormids_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/glebarez/sqlite"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/idmint/idmint/client"
	"github.com/idmint/idmint/client/gormids"
)

type Order struct {
	ID    int64  `gorm:"primaryKey;autoIncrement:false" idmint:""`
	Bill  string `idmint:"bills"`
	Note  string
	Lines []Line
}

type Line struct {
	ID      uint64 `gorm:"primaryKey;autoIncrement:false" idmint:"strict"`
	OrderID int64
}

type Narrow struct {
	ID int32 `gorm:"primaryKey;autoIncrement:false" idmint:"orders"`
}

type Orphan struct {
	ID int64 `gorm:"primaryKey;autoIncrement:false" idmint:""`
}

// The suite in test/e2e starts the node, with the bizs orders, from 2^53, bills and strict.
func TestRowsGetTheirKeys(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ids, err := client.New(client.Config{Servers: strings.Fields(os.Getenv("TEST_SERVER"))})
	must(err)
	defer ids.Close()
	db, err := gorm.Open(sqlite.Open(t.TempDir()+"/shop.db"), &gorm.Config{Logger: logger.Discard})
	must(err)
	must(db.Use(gormids.New(ids)))
	must(db.AutoMigrate(&Order{}, &Line{}, &Narrow{}, &Orphan{}))

	must(db.Create(&Order{Lines: []Line{{}, {}}}).Error)
	must(db.Create([]*Order{{}, {ID: 7, Bill: "mine"}}).Error)
	must(db.CreateInBatches([]Order{{}, {}, {}}, 2).Error)
	must(db.Model(&Order{}).Create(map[string]any{"note": "a map"}).Error)

	var orders []Order
	must(db.Preload("Lines").Order("id").Find(&orders).Error)
	const want = "[{7 mine  []} {9007199254740993 B-001  [{1 9007199254740993} {2 9007199254740993}]} {9007199254740994 B-002  []} " +
		"{9007199254740995 B-003  []} {9007199254740996 B-004  []} {9007199254740997 B-005  []} {9007199254740998 B-006 a map []}]"
	if got := fmt.Sprint(orders); got != want {
		t.Errorf("the orders are\n%s, want\n%s", got, want)
	}
	if err := db.Create(&Narrow{}).Error; err == nil || !strings.Contains(err.Error(), "does not fit") {
		t.Errorf("a narrow key gives %v", err)
	}
	if err := db.Create(&Orphan{}).Error; !errors.Is(err, client.ErrUnknownBiz) {
		t.Errorf("a missing biz gives %v", err)
	}
}
