-- What the source's settings and storage do to rows.

== names-in-other-case: follow or stop
@folds;
create table Crates (id int primary key, note varchar(9));
insert into CRATES values (1,'a');
alter table cRates add size int not null default 3;
@check;
truncate table Crates;
insert into crates (id) values (2);

== blackhole-keeps-no-rows: follow or stop
create table crates (id int primary key);
insert into crates values (1);
alter table crates engine = blackhole;

== imported-tablespace: stop
create table crates (id int primary key);
insert into crates values (1);
@log alter table crates import tablespace;

== statement-through-a-view: stop
create table crates (id int primary key);
insert into crates values (1);
create view shown as select * from crates;
@log delete from shown;

== statement-through-a-trigger: stop
create table crates (id int primary key);
insert into crates values (1);
create table calls (id int);
create trigger tidies after insert on calls for each row delete from crates where id = new.id;
@log insert into calls values (1);

== rename-through-a-name-with-capitals: follow
@folds;
create table Crates (id int primary key);
insert into crates values (1);
rename table Crates to Passing, Passing to Boxes;
@check;
insert into boxes values (2);

== rename-through-a-name-in-two-spellings: follow or stop
@folds;
create table crates (id int primary key);
insert into crates values (1);
rename table crates to Passing, PASSING to boxes;

== hidden-rows-take-a-dropped-name-with-capitals: follow or stop
@folds;
create table crates (id int primary key);
insert into crates values (1),(2);
create table other like crates;
@quiet insert into other values (1);
drop table crates;
rename table other to Crates;

== hidden-rows-take-a-leaving-name-with-capitals: follow or stop
@folds;
create table crates (id int primary key);
insert into crates values (1),(2);
create table other like crates;
@quiet insert into other values (1);
rename table crates to former, other to Crates;

== swap-of-names-with-capitals: follow
@folds;
create table Crates (id int primary key);
create table boxes (id int primary key);
insert into crates values (1);
insert into boxes values (2);
rename table Crates to Passing, boxes to Crates, Passing to Boxes;
@check;
insert into crates values (3);

== labels-in-the-binary-charset: follow
create table crates (id int primary key, kind enum('new','货') character set binary);
insert into crates values (1,'货');

== statement-through-a-view-outside-tables: stop
@sink {"tables":["yard.crates"]};
create table crates (id int primary key);
insert into crates values (1);
create view shown as select * from crates;
@log delete from shown;

== statement-through-a-trigger-outside-tables: stop
@sink {"tables":["yard.crates"]};
create table crates (id int primary key);
insert into crates values (1);
create table calls (id int);
create trigger tidies after insert on calls for each row delete from crates where id = new.id;
@log insert into calls values (1);

== statement-on-a-table-outside-tables: follow
@sink {"tables":["yard.crates"]};
create table crates (id int primary key);
insert into crates values (1);
create table calls (id int);
@log insert into calls values (1);
insert into crates values (2);
