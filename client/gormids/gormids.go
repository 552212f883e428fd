// Package gormids is a GORM plugin that gives rows their primary keys from idmint.
//
//	db.Use(gormids.New(ids))
//
//	type Order struct {
//		ID int64 `gorm:"primaryKey;autoIncrement:false" idmint:""`
//	}
//
// A field with the tag idmint gets an ID when its row is created, unless it has a value. The tag names the biz. If it
// is empty, the biz has the table's name.
package gormids

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/idmint/idmint/client"
)

const maxBatch = 100_000

// New makes the plugin.
func New(ids *client.Client) gorm.Plugin { return plugin{ids} }

type plugin struct{ ids *client.Client }

// Name implements gorm.Plugin.
func (plugin) Name() string { return "idmint" }

// Initialize implements gorm.Plugin. The keys are set before BeforeCreate hooks, so that those can use them.
func (p plugin) Initialize(db *gorm.DB) error {
	return db.Callback().Create().Before("gorm:before_create").Register("idmint:keys", p.setKeys)
}

func (p plugin) setKeys(db *gorm.DB) {
	if db.Error != nil || db.Statement.Schema == nil {
		return
	}
	for _, field := range db.Statement.Schema.Fields {
		biz, tagged := field.Tag.Lookup("idmint")
		if !tagged {
			continue
		}
		if err := p.fill(db.Statement, field, cmp.Or(biz, db.Statement.Schema.Table)); err != nil {
			_ = db.AddError(fmt.Errorf("a key for %s.%s: %w", db.Statement.Schema.Name, field.Name, err))
			return
		}
	}
}

// slot is a key that has no value yet.
type slot func(id string) error

func (p plugin) fill(statement *gorm.Statement, field *schema.Field, biz string) error {
	for slots := range slices.Chunk(emptySlots(statement, field, statement.ReflectValue), maxBatch) {
		ids, err := p.ids.Biz(biz).Keys(statement.Context, len(slots))
		if err != nil {
			return err
		}
		for i, set := range slots {
			if err := set(ids[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// emptySlots takes a row, or a slice of rows. A row is a struct or a map.
func emptySlots(statement *gorm.Statement, field *schema.Field, rows reflect.Value) (slots []slot) {
	rows = reflect.Indirect(rows)
	switch rows.Kind() {
	case reflect.Slice, reflect.Array:
		for i := range rows.Len() {
			slots = append(slots, emptySlots(statement, field, rows.Index(i))...)
		}
	case reflect.Interface:
		return emptySlots(statement, field, rows.Elem())
	case reflect.Struct:
		if _, isZero := field.ValueOf(statement.Context, rows); isZero {
			slots = append(slots, func(id string) error { return set(statement, field, rows, id) })
		}
	case reflect.Map:
		row, _ := rows.Interface().(map[string]any)
		if row != nil && row[field.Name] == nil && row[field.DBName] == nil {
			slots = append(slots, func(id string) error {
				model := reflect.New(field.Schema.ModelType).Elem()
				err := set(statement, field, model, id)
				row[field.DBName], _ = field.ValueOf(statement.Context, model)
				return err
			})
		}
	}
	return slots
}

// set refuses an ID that the field would cut short, which GORM does not notice.
func set(statement *gorm.Statement, field *schema.Field, row reflect.Value, id string) error {
	if err := field.Set(statement.Context, row, id); err != nil {
		return err
	}
	if stored := reflect.Indirect(field.ReflectValueOf(statement.Context, row)); (stored.CanInt() || stored.CanUint()) && fmt.Sprintf("%d", stored.Interface()) != id {
		return fmt.Errorf("the ID %s does not fit a %s", id, field.FieldType)
	}
	return nil
}
