package memstore_test

import (
	"testing"

	"github.com/idmint/idmint/dao"
	"github.com/idmint/idmint/dao/daotest"
	"github.com/idmint/idmint/dao/memstore"
)

func TestConformance(t *testing.T) {
	daotest.CheckDatabase(t, func(*testing.T) daotest.Database { return memstore.New() })
	daotest.CheckRegistry(t, func(*testing.T) dao.Registry { return memstore.New() })
	daotest.CheckWitness(t, memstore.New())
	shared := memstore.NewShared()
	daotest.CheckShared(t, shared, func() { shared.Rewind(); shared.Rewind() })
}
