package io.github.idmint.spring;

import com.baomidou.mybatisplus.annotation.IdType;
import com.baomidou.mybatisplus.core.incrementer.IdentifierGenerator;
import com.baomidou.mybatisplus.core.metadata.TableInfo;
import com.baomidou.mybatisplus.core.metadata.TableInfoHelper;
import org.springframework.beans.factory.SmartInitializingSingleton;

/** Gives MyBatis-Plus its keys of the type ASSIGN_ID, by the entity's table. */
record MybatisPlusKeys(TableKeys keys) implements IdentifierGenerator, SmartInitializingSingleton {
    @Override
    public void afterSingletonsInstantiated() {
        for (TableInfo table : TableInfoHelper.getTableInfos()) {
            if (table.havePK() && table.getIdType() == IdType.ASSIGN_ID) {
                keys.expect(keys.bizOf(table.getTableName()));
            }
        }
    }

    @Override
    public Number nextId(Object entity) {
        TableInfo table = entity == null ? null : TableInfoHelper.getTableInfo(entity.getClass());
        if (table == null) { // IdWorker.getId, which applications call for an ID that belongs to no table
            return keys.client().nextSnowflake();
        }
        long key = keys.next(table.getTableName());
        if (table.getKeyType() == Integer.class || table.getKeyType() == int.class) {
            return Math.toIntExact(key); // MyBatis-Plus would cut one that does not fit, and so repeat another
        }
        return key;
    }
}
